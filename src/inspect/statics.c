// Where static fields are. Up to .NET 8 each module has two blocks for them, one for references and one for numbers;
// from .NET 9 on each type has. A block of references is a part of an object[] that the runtime holds.
#include "inspect/internal.h"
#include "inspect/names.h"
#include "inspect/walk.h"

static bool holds_reference(const struct clr_field *field)
{
    return field->element == ELEMENT_CLASS || field->element == ELEMENT_STRUCT;
}

// `thread` is 0 for the statics that all threads share.
static struct sos_statics blocks_of(struct clr *clr, const struct clr_type *type, uint64_t thread)
{
    struct dac *dac = clr->dac;
    struct sos_statics blocks = {0};
    uint64_t by_type = dac_interface(dac, DAC_SOS14);
    if (by_type) {
        uint64_t numbers = dac_out(dac, 0, 8), references = dac_out(dac, 1, 8);
        if (thread ? DAC_CALL(dac, by_type, SOS14_THREAD_STATIC_BASES, type->method_table, thread, numbers, references)
                   : DAC_CALL(dac, by_type, SOS14_STATIC_BASES, type->method_table, numbers, references))
            blocks = (struct sos_statics){.numbers = dac_fetch_word(dac, 0), .references = dac_fetch_word(dac, 1)};
        return blocks;
    }
    const struct runtime_module *module = type->has_dynamic_statics ? NULL : clr_module_at(clr, type->module);
    if (module && !thread)
        dac_get_of(dac, SOS_MODULE_STATICS, type->module, &blocks, sizeof blocks);
    else if (module && DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_THREAD_STATICS, thread, module->data.index,
                                dac_out(dac, 0, sizeof blocks)))
        dac_fetch(dac, 0, &blocks, sizeof blocks);
    return blocks;
}

static uint64_t address_in(const struct sos_statics *blocks, const struct clr_field *field)
{
    uint64_t block = holds_reference(field) ? blocks->references : blocks->numbers;
    return block && !field->is_in_image ? block + field->offset : 0;
}

uint64_t clr_static_address(struct clr *clr, const struct clr_field *field, uint64_t thread)
{
    if (!field->is_static || (field->is_thread_static && !thread))
        return 0;
    struct sos_statics blocks = blocks_of(clr, field->owner, field->is_thread_static ? thread : 0);
    return address_in(&blocks, field);
}

// `thread` is NULL for the statics that all threads share.
static void add_slots(struct clr *clr, const struct clr_type *type, const struct runtime_thread *thread)
{
    struct knowledge *known = &clr->known;
    struct sos_statics blocks = blocks_of(clr, type, thread ? thread->address : 0);
    SCOPED(buffer) struct buffer owner = {0};
    name_put_type(&owner, type->raw_name, NAME_HEAP);
    size_t count = 0;
    const struct clr_field *fields = blocks.references ? clr_fields(clr, type, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct clr_field *field = &fields[i];
        uint64_t address = address_in(&blocks, field);
        if (field->owner != type || !field->is_static || field->is_thread_static != (thread != NULL) ||
            !holds_reference(field) || !address)
            continue;
        const char *name = arena_printf(&known->arena, "%s.%s", buffer_text(&owner), field->name);
        *array_push(&known->statics) = (struct static_slot){address, name, thread ? thread->data.os_id : 0};
        *map_at(&known->static_names, address) = (uintptr_t)name;
    }
}

static void add_type(struct clr *clr, uint64_t method_table)
{
    struct sos_type_fields counts;
    if ((*map_at(&clr->known.searched_types, method_table))++ ||
        !dac_get_of(clr->dac, SOS_TYPE_FIELDS, method_table, &counts, sizeof counts) || !counts.static_count)
        return;
    const struct clr_type *type = clr_type_at(clr, method_table);
    if (!type)
        return;
    add_slots(clr, type, NULL);
    for (size_t i = 0; counts.thread_static_count && i < clr->known.threads.count; i++)
        if (clr->known.threads.items[i].data.os_id)
            add_slots(clr, type, &clr->known.threads.items[i]);
}

static void add_module(struct clr *clr, const struct runtime_module *module)
{
    struct dac *dac = clr->dac;
    DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_TRAVERSE_MODULE_MAP, 0, module->data.address, dac_collector(dac),
             dac_out(dac, 0, 8));
    uint64_t count = dac_fetch_word(dac, 0);
    count = MIN_OF(count, HELPER_AREA_SIZE / sizeof count - 1);
    AUTO_FREE uint64_t *list = xcalloc(count + 1, sizeof *list);
    dac_fetch(dac, 0, list, (count + 1) * sizeof *list);
    for (size_t i = 1; i <= count; i++)
        add_type(clr, list[i]);
}

// No module lists the instantiations of its generic types, so only those are found of which an object has been met.
void clr_know_statics(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    clr_know_threads(clr);
    clr_know_modules(clr);
    for (size_t i = 0; !known->has_statics && i < known->module_list.count; i++)
        add_module(clr, known->module_list.items[i]);
    known->has_statics = true;
    for (size_t i = 0; dac_interface(clr->dac, DAC_SOS14) && i < known->shape_list.count; i++) {
        const struct clr_type *type = known->shape_list.items[i]->type;
        for (; type && !type->is_array && !type->is_free && !map_get(&known->searched_types, type->method_table);
             type = clr_type_at(clr, type->parent))
            add_type(clr, type->method_table);
    }
}
