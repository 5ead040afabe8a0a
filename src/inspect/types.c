#include <inttypes.h>

#include "base/text.h"
#include "inspect/dump_space.h"
#include "inspect/internal.h"
#include "inspect/names.h"

enum { ANCESTOR_LIMIT = 64, FIELD_HAS_RVA = 0x100 };

struct type_record {
    struct clr_type type; // its `method_table` is 0 if there is none at that address
    const struct clr_field *fields;
    size_t field_count;
    bool has_fields;
};

unsigned clr_element_size(enum clr_element element)
{
    static const uint8_t sizes[] = {[ELEMENT_BOOLEAN] = 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return element < COUNT_OF(sizes) ? sizes[element] : element == ELEMENT_STRUCT ? 0 : 8;
}

void clr_note_missing_name(struct clr *clr)
{
    const char *first;
    if (!clr->facts.is_live && dump_space_missed_files(clr->space, &first))
        clr_notice(clr, "missing-files",
                   "some names are missing, because neither the dump nor this machine has the process's assemblies, "
                   "such as %s. Supply them with --sysroot, or take a Full dump",
                   first);
}

static void name_type(struct clr *clr, struct clr_type *type)
{
    struct arena *arena = &clr->known.arena;
    SCOPED(buffer) struct buffer raw = {0}, name = {0};
    if (!dac_put_name(clr->dac, SOS_TYPE_NAME, type->method_table, &raw) ||
        strstr(buffer_text(&raw), "<Unloaded Type>")) {
        raw.size = 0;
        buffer_printf(&raw, "<unknown type %" PRIx64 ">", type->method_table);
        clr_note_missing_name(clr);
    }
    name_put_type(&name, buffer_text(&raw), NAME_CLRMD);
    type->raw_name = arena_strdup(arena, buffer_text(&raw));
    type->name = arena_strdup(arena, buffer_text(&name));
}

static void describe_type(struct clr *clr, uint64_t method_table, struct clr_type *type)
{
    struct sos_globals *globals = &clr->known.globals;
    struct sos_type data;
    if (!globals->string)
        dac_get(clr->dac, SOS_GLOBALS, globals, sizeof *globals);
    if (!dac_get_of(clr->dac, SOS_TYPE_DATA, method_table, &data, sizeof data))
        return;
    const struct runtime_module *module = clr_module_at(clr, data.module);
    *type = (struct clr_type){
        method_table,
        data.parent,
        data.ee_class,
        data.module,
        data.token,
        .module_path = module ? module->path : "",
        .base_size = data.base_size,
        .component_size = data.component_size,
        .has_references = data.has_references,
        .is_free = data.is_free,
        .is_string = method_table == globals->string,
        .is_array = data.component_size && !data.is_free && method_table != globals->string,
        .has_dynamic_statics = data.has_dynamic_statics,
    };
    name_type(clr, type);
}

static struct type_record *record_of(struct clr *clr, uint64_t method_table)
{
    struct type_record *record = pointer_in(&clr->known.types, method_table);
    if (record)
        return record;
    record = ARENA_NEW(&clr->known.arena, struct type_record, 1);
    *map_at(&clr->known.types, method_table) = (uintptr_t)record;
    uint64_t header;
    if (method_table && method_table % 8 == 0 && clr_read(clr, method_table, &header, sizeof header))
        describe_type(clr, method_table, &record->type);
    return record;
}

const struct clr_type *clr_type_at(struct clr *clr, uint64_t method_table)
{
    const struct clr_type *type = &record_of(clr, method_table)->type;
    return type->method_table ? type : NULL;
}

bool clr_type_is(struct clr *clr, const struct clr_type *type, const char *name)
{
    for (int i = 0; type && i < ANCESTOR_LIMIT; i++, type = clr_type_at(clr, type->parent))
        if (text_equal(type->name, name))
            return true;
    return false;
}

// A nested type is found within the one around it.
const struct clr_type *clr_core_type(struct clr *clr, const char *name)
{
    struct dac *dac = clr->dac;
    if (!clr->known.globals.object)
        dac_get(dac, SOS_GLOBALS, &clr->known.globals, sizeof clr->known.globals);
    const struct clr_type *object = clr_type_at(clr, clr->known.globals.object);
    uint64_t metadata = object ? clr_module_metadata(clr, clr_module_at(clr, object->module)) : 0;
    uint32_t token = 0;
    AUTO_FREE char *parts = xstrdup(name);
    for (char *rest = parts, *part; (part = strsep(&rest, "+"));) {
        SCOPED(buffer) struct buffer wide = {0};
        text_encode_utf16z(&wide, part);
        if (!DAC_CALL(dac, metadata, METADATA_FIND_TYPE, dac_in(dac, wide.data, wide.size), token, dac_out(dac, 1, 8)))
            return NULL;
        token = (uint32_t)dac_fetch_word(dac, 1);
    }
    bool is_loaded =
        object && DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_FROM_TOKEN, object->module, token, dac_out(dac, 0, 8));
    return is_loaded ? clr_type_at(clr, dac_fetch_word(dac, 0)) : NULL;
}

static struct clr_field describe_field(struct clr *clr, const struct clr_type *owner, const struct sos_field *data)
{
    struct dac *dac = clr->dac;
    SCOPED(buffer) struct buffer name = {0};
    uint64_t metadata = clr_module_metadata(clr, clr_module_at(clr, owner->module)), spare = dac_out(dac, 2, 64);
    bool is_named =
        DAC_CALL(dac, metadata, METADATA_FIELD_PROPERTIES, data->token, spare, dac_out(dac, 0, 0), DAC_TEXT_UNITS,
                 spare + 8, dac_out(dac, 1, 8), spare + 16, spare + 24, spare + 32, spare + 40, spare + 48);
    if (is_named) {
        dac_fetch_text(dac, &name);
    } else {
        buffer_printf(&name, "<field %x>", data->token);
        clr_note_missing_name(clr);
    }
    return (struct clr_field){arena_strdup(&clr->known.arena, buffer_text(&name)),
                              owner,
                              data->type,
                              data->element,
                              data->token,
                              data->offset,
                              .is_static = data->is_static || data->is_thread_static,
                              .is_thread_static = data->is_thread_static,
                              .is_in_image = is_named && dac_fetch_word(dac, 1) & FIELD_HAS_RVA};
}

// A class's own descriptions lie side by side: the instance fields', then the statics'.
static void load_fields(struct clr *clr, struct type_record *record, const struct type_record *parent)
{
    struct dac *dac = clr->dac;
    struct sos_type_fields counts;
    size_t inherited = parent ? parent->field_count : 0, own = 0;
    if (!record->type.is_array && dac_get_of(dac, SOS_TYPE_FIELDS, record->type.method_table, &counts, sizeof counts) &&
        counts.first) {
        own = (size_t)counts.instance_count + counts.static_count;
        for (size_t i = 0; i < inherited && own; i++)
            own -= !parent->fields[i].is_static;
    }
    struct clr_field *fields = ARENA_NEW(&clr->known.arena, struct clr_field, inherited + own + 1);
    for (size_t i = 0; i < inherited; i++)
        fields[record->field_count++] = parent->fields[i];
    for (size_t i = 0; i < own; i++) {
        struct sos_field data;
        if (clr_look_up(clr, SOS_FIELD_DATA, counts.first + i * SOS_FIELD_DESC_SIZE, &data, sizeof data))
            fields[record->field_count++] = describe_field(clr, &record->type, &data);
    }
    record->fields = fields;
    record->has_fields = true;
}

const struct clr_field *clr_fields(struct clr *clr, const struct clr_type *type, size_t *out_count)
{
    struct type_record *line[ANCESTOR_LIMIT + 1] = {record_of(clr, type->method_table)};
    size_t count = 1;
    while (count < ANCESTOR_LIMIT && !line[count - 1]->has_fields && clr_type_at(clr, line[count - 1]->type.parent)) {
        line[count] = record_of(clr, line[count - 1]->type.parent);
        count++;
    }
    while (count--)
        if (!line[count]->has_fields)
            load_fields(clr, line[count], line[count + 1]);
    *out_count = line[0]->field_count;
    return line[0]->fields;
}

const struct clr_field *clr_find_field(struct clr *clr, const struct clr_type *type, const char *name)
{
    size_t count = 0;
    const struct clr_field *fields = type ? clr_fields(clr, type, &count) : NULL;
    while (count--)
        if (text_equal(fields[count].name, name))
            return &fields[count];
    return NULL;
}
