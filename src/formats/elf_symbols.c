#include "formats/elf_symbols.h"

#include <elf.h>

#include "base/array.h"

enum { SYMBOLS_PER_READ = 512, MAX_SYMBOLS = 1 << 24, MAX_SEGMENTS = 64, LONGEST_NAME = 2048 };

struct function {
    uint32_t offset, size; // in the file
    uint32_t name;         // in the string table
};

struct elf_symbols {
    struct elf_file file;
    ARRAY(Elf64_Phdr) segments;       // the loadable ones
    ARRAY(struct function) functions; // by offset
    Elf64_Shdr strings;
};

// Reads entry `index` of the table at `table`, whose entries are `size` bytes long.
static bool read_entry(const struct elf_symbols *symbols, uint64_t table, size_t index, void *out, size_t size)
{
    return symbols->file.read(symbols->file.context, table + index * size, out, size);
}

static bool is_supported(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_phentsize == sizeof(Elf64_Phdr);
}

static bool read_segments(struct elf_symbols *symbols, const Elf64_Ehdr *header)
{
    for (size_t i = 0; i < header->e_phnum && symbols->segments.count < MAX_SEGMENTS; i++) {
        Elf64_Phdr segment;
        if (!read_entry(symbols, header->e_phoff, i, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD)
            *array_push(&symbols->segments) = segment;
    }
    return symbols->segments.count > 0;
}

// The full table if the file has not been stripped, and else that of its exports.
static bool find_table(struct elf_symbols *symbols, const Elf64_Ehdr *header, Elf64_Shdr *out)
{
    Elf64_Shdr section;
    *out = (Elf64_Shdr){0};
    for (size_t i = 0; i < header->e_shnum && read_entry(symbols, header->e_shoff, i, &section, sizeof section); i++)
        if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && out->sh_type != SHT_SYMTAB))
            *out = section;
    return out->sh_entsize == sizeof(Elf64_Sym) &&
           read_entry(symbols, header->e_shoff, out->sh_link, &symbols->strings, sizeof symbols->strings) &&
           symbols->strings.sh_type == SHT_STRTAB;
}

static void add_function(struct elf_symbols *symbols, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF || !symbol->st_size)
        return;
    array_each (segment, &symbols->segments) {
        uint64_t within = symbol->st_value - segment->p_vaddr, offset = segment->p_offset + within;
        if (within < segment->p_filesz && offset <= UINT32_MAX && symbol->st_size <= UINT32_MAX) {
            *array_push(&symbols->functions) =
                (struct function){(uint32_t)offset, (uint32_t)symbol->st_size, symbol->st_name};
            return;
        }
    }
}

// Linkers store a name that ends another (`read`, `__read`) inside it, so among aliases the last is often the plainest.
static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->name, b->name);
}

static void read_functions(struct elf_symbols *symbols, const Elf64_Shdr *table, size_t limit)
{
    Elf64_Sym batch[SYMBOLS_PER_READ];
    uint64_t total = MIN_OF(table->sh_size / sizeof *batch, MAX_SYMBOLS);
    for (uint64_t done = 0; done < total && symbols->functions.count < limit; done += COUNT_OF(batch)) {
        size_t count = MIN_OF(total - done, COUNT_OF(batch));
        if (!read_entry(symbols, table->sh_offset + done * sizeof *batch, 0, batch, count * sizeof *batch))
            break;
        for (size_t i = 0; i < count && symbols->functions.count < limit; i++)
            add_function(symbols, &batch[i]);
    }
    array_sort(&symbols->functions, compare_functions);
}

struct error *elf_symbols_create(const struct elf_file *file, size_t limit, struct elf_symbols **out)
{
    AUTO(elf_symbols) struct elf_symbols *symbols = NEW(struct elf_symbols);
    symbols->file = *file;
    Elf64_Ehdr header;
    if (!read_entry(symbols, 0, 0, &header, sizeof header) || !is_supported(&header))
        return error_create(ERROR_INPUT, "not a 64-bit little-endian ELF file");
    if (!read_segments(symbols, &header))
        return error_create(ERROR_INPUT, "the ELF file's list of segments is damaged");
    Elf64_Shdr table;
    if (find_table(symbols, &header, &table))
        read_functions(symbols, &table, limit);
    *out = STEAL(symbols);
    return NULL;
}

void elf_symbols_destroy(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    array_deinit(&symbols->segments);
    array_deinit(&symbols->functions);
    free(symbols);
}

size_t elf_symbols_count(const struct elf_symbols *symbols)
{
    return symbols->functions.count;
}

bool elf_symbols_cover(const struct elf_symbols *symbols, uint64_t offset)
{
    array_each (segment, &symbols->segments)
        if (offset - segment->p_offset < segment->p_filesz)
            return true;
    return false;
}

uint32_t elf_symbols_find(const struct elf_symbols *symbols, uint64_t offset)
{
    const struct function *functions = symbols->functions.items;
    size_t low = 0;
    for (size_t high = symbols->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (functions[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && offset - functions[low - 1].offset < functions[low - 1].size ? (uint32_t)low : 0;
}

bool elf_symbols_put_name(const struct elf_symbols *symbols, uint32_t function, struct buffer *out)
{
    uint32_t start = symbols->functions.items[function - 1].name;
    if (start >= symbols->strings.sh_size)
        return false;
    size_t size = MIN_OF(symbols->strings.sh_size - start, LONGEST_NAME);
    char *name = buffer_reserve(out, size);
    if (!read_entry(symbols, symbols->strings.sh_offset + start, 0, name, size))
        return false;
    out->size += strnlen(name, size);
    return *name;
}
