// Whatever a library holds, reading its functions stays within bounds.
#include "formats/elf_symbols.h"
#include "memory_file.h"

enum { FUNCTION_LIMIT = 100 };

struct bytes {
    const uint8_t *data;
    size_t size;
};

static bool read_bytes(void *context, uint64_t offset, void *out, size_t size)
{
    const struct bytes *bytes = context;
    if (offset > bytes->size || size > bytes->size - offset)
        return false;
    memcpy(out, bytes->data + offset, size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    AUTO(elf_symbols) struct elf_symbols *symbols = NULL;
    AUTO(error)
    struct error *err = elf_symbols_create(&(struct elf_file){&bytes, read_bytes}, FUNCTION_LIMIT, &symbols);
    if (err)
        return 0;
    elf_symbols_read_apart(symbols, &(struct elf_file){&bytes, read_bytes}, FUNCTION_LIMIT);
    elf_find_section(&(struct elf_file){&bytes, read_bytes}, ".gnu_debuglink");
    size_t count = elf_symbols_count(symbols);
    SCOPED(buffer) struct buffer name = {0};
    for (uint32_t function = 1; function <= count; function++, name.size = 0)
        if (elf_symbols_put_name(symbols, function, &name) && strlen(buffer_text(&name)) != name.size)
            abort();
    for (uint64_t offset = 0; offset < size; offset += 7)
        if (elf_symbols_cover(symbols, offset) && elf_symbols_find(symbols, offset) > count)
            abort();
    elf_symbols_put_label(symbols, size, "_", &name);
    if (count > FUNCTION_LIMIT)
        abort();
    return 0;
}
