#include "inspect/sources.h"

#include "base/text.h"
#include "base/units.h"
#include "formats/pdb.h"
#include "inspect/internal.h"
#include "target/root.h"

#define LARGEST_FILE ((size_t)(256 * MIB))

enum { MAP_LIMIT = HELPER_AREA_SIZE / sizeof(struct sos_il_range) };

struct symbols {
    struct buffer file;
    struct pdb pdb;
    bool exist;
};

struct clr_sources {
    struct clr *clr;
    struct map places; // by module: an index in `symbols`, plus 1
    ARRAY(struct symbols) symbols;
    struct map answers; // by address: the path's id and the line; or 1 for none
    struct interner paths;
};

struct clr_sources *clr_sources_create(struct clr *clr)
{
    struct clr_sources *sources = NEW(struct clr_sources);
    sources->clr = clr;
    return sources;
}

void clr_sources_destroy(struct clr_sources *sources)
{
    if (!sources)
        return;
    array_each (symbols, &sources->symbols)
        buffer_deinit(&symbols->file);
    array_deinit(&sources->symbols);
    map_deinit(&sources->places);
    map_deinit(&sources->answers);
    interner_deinit(&sources->paths);
    free(sources);
}

// Those of another build would give wrong lines, and are not taken.
static bool read_symbols(struct clr *clr, const struct runtime_module *module, struct symbols *symbols)
{
    SCOPED(buffer) struct buffer assembly = {0};
    uint8_t header[1024];
    if (!text_has_extension(module->path, ".dll") || !clr_read(clr, module->data.base, header, sizeof header) ||
        !root_read_file(clr->root, module->path, LARGEST_FILE, &assembly))
        return false;
    struct pdb_reference reference = pdb_find_reference(cursor_over(assembly.data, assembly.size));
    if (!reference.id || reference.timestamp != pdb_find_reference(cursor_over(header, sizeof header)).timestamp)
        return false;
    AUTO_FREE char *beside = xasprintf("%.*spdb", (int)(strlen(module->path) - strlen("dll")), module->path);
    bool is_read = reference.embedded_size ? pdb_inflate(&reference, &symbols->file)
                                           : root_read_file(clr->root, beside, LARGEST_FILE, &symbols->file);
    return is_read && pdb_init(&symbols->pdb, cursor_over(symbols->file.data, symbols->file.size)) &&
           memcmp(symbols->pdb.id, reference.id, PDB_ID_SIZE) == 0;
}

static const struct symbols *symbols_of(struct clr_sources *sources, uint64_t address)
{
    uint64_t *place = map_at(&sources->places, address);
    if (!*place) {
        const struct runtime_module *module = clr_module_at(sources->clr, address);
        struct symbols *symbols = array_push(&sources->symbols);
        symbols->exist = module && read_symbols(sources->clr, module, symbols);
        *place = sources->symbols.count;
    }
    return &sources->symbols.items[*place - 1];
}

// The prologue belongs to the first statement, and the epilogue to the last.
static bool search_map(struct dac *dac, uint64_t method, uint64_t address, uint32_t *out)
{
    if (!DAC_CALL(dac, method, INSTANCE_IL_MAP, MAP_LIMIT, dac_out(dac, 1, 8), dac_out(dac, 0, 8)))
        return false;
    size_t count = (uint32_t)dac_fetch_word(dac, 1);
    count = MIN_OF(count, MAP_LIMIT);
    AUTO_FREE struct sos_il_range *ranges = xcalloc(count + 1, sizeof *ranges);
    dac_fetch(dac, 0, ranges, count * sizeof *ranges);
    const struct sos_il_range *found = NULL;
    for (size_t i = 0; i < count; i++) // the last range has no end
        if (ranges[i].start <= address && (address < ranges[i].end || ranges[i].end <= ranges[i].start) &&
            (!found || ranges[i].start >= found->start))
            found = &ranges[i];
    if (!found || found->offset == SOS_IL_NONE)
        return false;
    *out = found->offset == SOS_IL_PROLOGUE ? 0 : found->offset;
    return true;
}

static bool find_il_offset(struct dac *dac, uint64_t address, uint32_t *out)
{
    uint64_t process = dac_interface(dac, DAC_PROCESS), place = dac_out(dac, 0, 8);
    if (!DAC_CALL(dac, process, PROCESS_START_METHODS_AT, address, 0, place))
        return false;
    uint64_t list = dac_fetch_word(dac, 0);
    bool is_found = DAC_CALL(dac, process, PROCESS_NEXT_METHOD_AT, place, dac_out(dac, 1, 8));
    uint64_t method = is_found ? dac_fetch_word(dac, 1) : 0;
    DAC_CALL(dac, process, PROCESS_END_METHODS_AT, list);
    is_found = search_map(dac, method, address, out);
    dac_release(dac, method);
    return is_found;
}

static uint64_t look_up(struct clr_sources *sources, uint64_t method_desc, uint64_t address)
{
    struct dac *dac = sources->clr->dac;
    struct sos_method method = clr_method_data(sources->clr, method_desc);
    const struct symbols *symbols = symbols_of(sources, method.module);
    SCOPED(buffer) struct buffer path = {0};
    uint32_t offset, line = 0;
    if (symbols->exist && find_il_offset(dac, address, &offset))
        line = pdb_find_line(&symbols->pdb, method.token, offset, &path);
    return line && path.size ? map_pair(interner_add(&sources->paths, path.data, path.size), line) : 1;
}

struct source_line clr_source_line(struct clr_sources *sources, uint64_t method_desc, uint64_t address)
{
    uint64_t *answer = map_at(&sources->answers, address);
    if (!*answer)
        *answer = look_up(sources, method_desc, address);
    uint32_t path = (uint32_t)(*answer >> 32);
    return (struct source_line){interner_text(&sources->paths, path), path ? (uint32_t)*answer : 0};
}
