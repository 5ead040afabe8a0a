// The runtime's modules: the assemblies that it has loaded.
#include "base/text.h"
#include "inspect/internal.h"

enum { LIST_LIMIT = 65536 };

// The assemblies inside a single-file app have no paths. Each is named as if it lay beside the app.
static void put_bundled_path(struct clr *clr, struct runtime_module *module, const char *folder, struct buffer *out)
{
    struct dac *dac = clr->dac;
    uint64_t metadata = clr_module_metadata(clr, module);
    if (!DAC_CALL(dac, metadata, METADATA_SCOPE_PROPERTIES, dac_out(dac, 0, 2), DAC_TEXT_UNITS, dac_out(dac, 1, 8),
                  dac_out(dac, 2, 16)))
        return;
    buffer_printf(out, "%s/", folder);
    dac_fetch_text(dac, out);
}

// An assembly is mapped from its own file, or from the program that has it inside; a compressed one from /dev/zero.
static void put_untold_path(struct clr *clr, struct runtime_module *module, struct buffer *out)
{
    const struct core_mapping *mapping = core_mapping_from(&clr->space->core, module->data.base);
    const char *file = mapping && mapping->start <= module->data.base ? mapping->path : "";
    bool is_its_own = strstr(text_basename(file), ".dll"), has_runtime_inside = *clr->identity.dac_build_id.hex;
    if (has_runtime_inside && !(is_its_own && *file == '/')) {
        put_bundled_path(clr, module, clr->identity.folder, out);
    } else if (is_its_own) {
        buffer_puts(out, file);
    } else if (*file && mapping->file_offset && !text_starts_with(file, "/memfd:")) {
        AUTO_FREE char *folder = folder_of(file);
        put_bundled_path(clr, module, folder, out);
    }
    module->is_bundled = !is_its_own;
}

struct runtime_module *clr_module_at(struct clr *clr, uint64_t address)
{
    struct runtime_module *module = pointer_in(&clr->known.modules, address);
    struct sos_module data;
    if (module || !address || !dac_get_of(clr->dac, SOS_MODULE_DATA, address, &data, sizeof data))
        return module;
    module = ARENA_NEW(&clr->known.arena, struct runtime_module, 1);
    module->data = data;
    SCOPED(buffer) struct buffer path = {0};
    if (!dac_put_name(clr->dac, SOS_FILE_NAME, data.file, &path) && !data.is_reflection)
        put_untold_path(clr, module, &path);
    module->path = arena_strdup(&clr->known.arena, buffer_text(&path));
    *map_at(&clr->known.modules, address) = (uintptr_t)module;
    return module;
}

// What one of the methods that take an owner, a capacity, a list and a count gives. The caller frees it.
static uint64_t *list_of(struct clr *clr, unsigned slot, uint64_t owner, size_t *out_count)
{
    struct dac *dac = clr->dac;
    bool is_there =
        DAC_CALL(dac, dac_interface(dac, DAC_SOS), slot, owner, LIST_LIMIT, dac_out(dac, 0, 8), dac_out(dac, 1, 8));
    uint32_t count = is_there ? (uint32_t)dac_fetch_word(dac, 1) : 0;
    *out_count = MIN_OF(count, LIST_LIMIT);
    uint64_t *list = xcalloc(*out_count + 1, sizeof *list);
    dac_fetch(dac, 0, list, *out_count * sizeof *list);
    return list;
}

void clr_know_modules(struct clr *clr)
{
    struct dac *dac = clr->dac;
    if (clr->known.has_modules)
        return;
    clr->known.has_modules = true;
    if (!DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_DOMAIN_LIST, 1, dac_out(dac, 0, 8), dac_out(dac, 1, 8)))
        return;
    size_t assembly_count, module_count;
    AUTO_FREE uint64_t *assemblies = list_of(clr, SOS_ASSEMBLY_LIST, dac_fetch_word(dac, 0), &assembly_count);
    for (size_t i = 0; i < assembly_count; i++) {
        AUTO_FREE uint64_t *modules = list_of(clr, SOS_ASSEMBLY_MODULES, assemblies[i], &module_count);
        struct runtime_module *module = clr_module_at(clr, modules[0]); // an assembly has one
        if (module)
            *array_push(&clr->known.module_list) = module;
    }
}

uint64_t clr_module_metadata(struct clr *clr, struct runtime_module *module)
{
    uint64_t object;
    if (module && !module->has_asked) {
        dac_get_of(clr->dac, SOS_MODULE, module->data.address, &object, sizeof object);
        module->metadata = dac_query(clr->dac, object, IID_METADATA_IMPORT);
        module->has_asked = true;
    }
    return module ? module->metadata : 0;
}
