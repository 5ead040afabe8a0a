#include "formats/elf_symbols.h"

#include <elf.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/core.h"

enum { SYMBOLS_PER_READ = 512, MAX_SYMBOLS = 1 << 24, MAX_LABELS = 1 << 22, MAX_SEGMENTS = 64, LONGEST_NAME = 2048 };

struct function {
    uint32_t offset, size; // in the file
    uint32_t name;         // in the string table
};

struct label {
    uint32_t end; // one more than its address
    uint32_t name;
};

struct elf_symbols {
    struct elf_file file;             // that has the table
    ARRAY(Elf64_Phdr) segments;       // the loadable ones
    ARRAY(struct function) functions; // by offset
    ARRAY(struct label) labels;       // by address
    bool has_labels;
    Elf64_Shdr table, strings;
};

// Reads entry `index` of the table at `table`, whose entries are `size` bytes long.
static bool read_entry(const struct elf_file *file, uint64_t table, size_t index, void *out, size_t size)
{
    return file->read(file->context, table + index * size, out, size);
}

static bool read_header(const struct elf_file *file, Elf64_Ehdr *out)
{
    return read_entry(file, 0, 0, out, sizeof *out) && memcmp(out->e_ident, ELFMAG, SELFMAG) == 0 &&
           out->e_ident[EI_CLASS] == ELFCLASS64 && out->e_ident[EI_DATA] == ELFDATA2LSB &&
           out->e_phentsize == sizeof(Elf64_Phdr);
}

static bool read_section(const struct elf_file *file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *out)
{
    return index < header->e_shnum && read_entry(file, header->e_shoff, index, out, sizeof *out);
}

static bool put_string(const struct elf_file *file, const Elf64_Shdr *strings, uint32_t start, struct buffer *out)
{
    if (start >= strings->sh_size)
        return false;
    size_t size = MIN_OF(strings->sh_size - start, LONGEST_NAME);
    char *text = buffer_reserve(out, size);
    if (!read_entry(file, strings->sh_offset + start, 0, text, size))
        return false;
    out->size += strnlen(text, size);
    return *text;
}

struct elf_section elf_find_section(const struct elf_file *file, const char *name)
{
    SCOPED(buffer) struct buffer text = {0};
    Elf64_Ehdr header;
    Elf64_Shdr names, section;
    if (read_header(file, &header) && read_section(file, &header, header.e_shstrndx, &names))
        for (size_t i = 0; read_section(file, &header, i, &section); i++, text.size = 0)
            if (put_string(file, &names, section.sh_name, &text) && text_equal(buffer_text(&text), name))
                return (struct elf_section){section.sh_offset, section.sh_size, section.sh_addr};
    return (struct elf_section){0};
}

static bool read_segments(struct elf_symbols *symbols, const Elf64_Ehdr *header)
{
    for (size_t i = 0; i < header->e_phnum && symbols->segments.count < MAX_SEGMENTS; i++) {
        Elf64_Phdr segment;
        if (!read_entry(&symbols->file, header->e_phoff, i, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD)
            *array_push(&symbols->segments) = segment;
    }
    return symbols->segments.count > 0;
}

// The full table if the file has not been stripped, and else that of its exports.
static bool take_table(struct elf_symbols *symbols, const struct elf_file *file, const Elf64_Ehdr *header)
{
    Elf64_Shdr section, table = {0};
    for (size_t i = 0; read_section(file, header, i, &section); i++)
        if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && table.sh_type != SHT_SYMTAB))
            table = section;
    if (table.sh_entsize != sizeof(Elf64_Sym) || !read_section(file, header, table.sh_link, &section) ||
        section.sh_type != SHT_STRTAB)
        return false;
    symbols->file = *file;
    symbols->table = table;
    symbols->strings = section;
    return true;
}

// Goes on until `add` has said `limit` times that it took a symbol.
static void read_table(struct elf_symbols *symbols, bool (*add)(struct elf_symbols *symbols, const Elf64_Sym *symbol),
                       size_t limit)
{
    Elf64_Sym batch[SYMBOLS_PER_READ];
    uint64_t total = MIN_OF(symbols->table.sh_size / sizeof *batch, MAX_SYMBOLS);
    for (uint64_t done = 0; done < total && limit; done += COUNT_OF(batch)) {
        size_t count = MIN_OF(total - done, COUNT_OF(batch));
        if (!read_entry(&symbols->file, symbols->table.sh_offset + done * sizeof *batch, 0, batch,
                        count * sizeof *batch))
            break;
        for (size_t i = 0; i < count && limit; i++)
            limit -= batch[i].st_shndx != SHN_UNDEF && add(symbols, &batch[i]);
    }
}

static bool add_function(struct elf_symbols *symbols, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size)
        return false;
    array_each (segment, &symbols->segments) {
        uint64_t within = symbol->st_value - segment->p_vaddr, offset = segment->p_offset + within;
        if (within < segment->p_filesz && offset <= UINT32_MAX && symbol->st_size <= UINT32_MAX) {
            *array_push(&symbols->functions) =
                (struct function){(uint32_t)offset, (uint32_t)symbol->st_size, symbol->st_name};
            return true;
        }
    }
    return false;
}

// Linkers store a name that ends another (`read`, `__read`) inside it, so among aliases the last is often the plainest.
static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->name, b->name);
}

static void read_functions(struct elf_symbols *symbols, size_t limit)
{
    symbols->functions.count = 0;
    read_table(symbols, add_function, limit);
    array_sort(&symbols->functions, compare_functions);
}

struct error *elf_symbols_create(const struct elf_file *file, size_t limit, struct elf_symbols **out)
{
    AUTO(elf_symbols) struct elf_symbols *symbols = NEW(struct elf_symbols);
    symbols->file = *file;
    Elf64_Ehdr header;
    if (!read_header(file, &header))
        return error_create(ERROR_INPUT, "not a 64-bit little-endian ELF file");
    if (!read_segments(symbols, &header))
        return error_create(ERROR_INPUT, "the ELF file's list of segments is damaged");
    if (take_table(symbols, file, &header))
        read_functions(symbols, limit);
    *out = STEAL(symbols);
    return NULL;
}

void elf_symbols_destroy(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    array_deinit(&symbols->segments);
    array_deinit(&symbols->functions);
    array_deinit(&symbols->labels);
    free(symbols);
}

// The segments stay, since those of a file of symbols hold nothing.
bool elf_symbols_read_apart(struct elf_symbols *symbols, const struct elf_file *debug, size_t limit)
{
    Elf64_Ehdr header;
    struct build_id id = elf_build_id(&symbols->file, false);
    if (!*id.hex || !text_equal(id.hex, elf_build_id(debug, false).hex) || !read_header(debug, &header) ||
        !take_table(symbols, debug, &header))
        return false;
    read_functions(symbols, limit);
    return true;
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
    size_t low = array_first_where(&symbols->functions, it->offset > offset);
    return low && offset - functions[low - 1].offset < functions[low - 1].size ? (uint32_t)low : 0;
}

struct elf_section elf_symbols_extent(const struct elf_symbols *symbols, uint32_t function)
{
    const struct function *found = &symbols->functions.items[function - 1];
    return (struct elf_section){found->offset, found->size};
}

bool elf_symbols_put_name(const struct elf_symbols *symbols, uint32_t function, struct buffer *out)
{
    return put_string(&symbols->file, &symbols->strings, symbols->functions.items[function - 1].name, out);
}

static bool add_label(struct elf_symbols *symbols, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || symbol->st_value >= UINT32_MAX)
        return false;
    *array_push(&symbols->labels) = (struct label){(uint32_t)symbol->st_value + 1, symbol->st_name};
    return true;
}

static int compare_labels(const void *left, const void *right)
{
    return COMPARE(((const struct label *)left)->end, ((const struct label *)right)->end);
}

bool elf_symbols_put_label(struct elf_symbols *symbols, uint64_t address, const char *prefix, struct buffer *out)
{
    if (!symbols->has_labels) {
        symbols->has_labels = true;
        read_table(symbols, add_label, MAX_LABELS);
        array_sort(&symbols->labels, compare_labels);
    }
    size_t before = out->size;
    for (size_t i = array_first_ending_behind(&symbols->labels, address);
         i < symbols->labels.count && symbols->labels.items[i].end == address + 1; i++, out->size = before)
        if (put_string(&symbols->file, &symbols->strings, symbols->labels.items[i].name, out) &&
            text_starts_with(buffer_text(out) + before, prefix))
            return true;
    return false;
}
