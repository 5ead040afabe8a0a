// Whatever a core file holds, reading it stays within bounds, and what it lists is in order.
#include "inspect/dac/install.h"
#include "inspect/dump_space.h"
#include "inspect/names.h"
#include "memory_file.h"

static void check_order(const struct core *core)
{
    array_each (range, &core->ranges)
        if (range->start >= range->end || (range > core->ranges.items && range[-1].end > range->start) ||
            core_range_from(core, range->start) != range)
            abort();
    array_each (mapping, &core->mappings)
        if (core_mapping_from(core, mapping->end - 1) != mapping)
            abort();
}

// The names of types and methods come from the same untrusted memory.
static void respell(const char *name)
{
    SCOPED(buffer) struct buffer type = {0};
    SCOPED(arena) struct arena arena = {0};
    name_put_type(&type, name, NAME_CLRMD);
    name_split_method(name, name, &arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // In place first, where the sanitizer knows the file's bounds.
    SCOPED(core) struct core core;
    AUTO(error) struct error *err = core_read(cursor_over(data, size), &core);
    check_order(&core);
    array_each (range, &core.ranges)
        if (range->bytes && (range->bytes < data || range->end - range->start > (size_t)(data + size - range->bytes)))
            abort();
    array_each (mapping, &core.mappings)
        respell(mapping->path);

    AUTO(input) struct input *input = NULL;
    AUTO(space) struct space *space = NULL;
    if (err || (err = input_open(memory_file(data, size), &input)) || (err = dump_space_open(input, &space)))
        return 0;
    uint8_t around[64];
    array_each (range, &space->core.ranges)
        space_read(space, range->end - sizeof around / 2, around, sizeof around);
    SCOPED(runtime_identity) struct runtime_identity identity;
    err = runtime_identity_init(&identity, space);
    return 0;
}
