// The functions of a 64-bit little-endian ELF file, as the System V ABI describes it.
//
// The file is read in pieces and never mapped, and a name only when it is asked for. So a large file costs 12 bytes for
// each function, and one that is damaged, or changes under us, costs only names.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct elf_file {
    void *context;
    // False unless all `size` bytes are there.
    bool (*read)(void *context, uint64_t offset, void *out, size_t size);
};

struct elf_section {
    uint64_t offset, size; // in the file
    uint64_t address;      // as it was linked
};

// Its size is 0 if there is none of that name.
struct elf_section elf_find_section(const struct elf_file *file, const char *name);

struct elf_symbols;

// Copies `file`, whose context must outlive the result. Fails if it cannot tell where the file's code is. A symbol
// table that is missing or damaged is no error, and functions beyond `limit` are left out.
struct error *elf_symbols_create(const struct elf_file *file, size_t limit, struct elf_symbols **out);
void elf_symbols_destroy(struct elf_symbols *symbols);
DEFINE_AUTO(elf_symbols)

// Takes the symbols from `debug`, a file into which they were stripped, and copies that likewise. False, with nothing
// changed, unless it has a symbol table and the same build id.
bool elf_symbols_read_apart(struct elf_symbols *symbols, const struct elf_file *debug, size_t limit);

size_t elf_symbols_count(const struct elf_symbols *symbols);

// Whether a loadable segment holds this offset in the file. What was appended to the file is in none.
bool elf_symbols_cover(const struct elf_symbols *symbols, uint64_t offset);

// The function at an offset in the file, counting from 1; or 0.
uint32_t elf_symbols_find(const struct elf_symbols *symbols, uint64_t offset);

// Where its code lies. `address` is not set.
struct elf_section elf_symbols_extent(const struct elf_symbols *symbols, uint32_t function);

// Appends its name, as the file spells it. False if it has none that can be read.
bool elf_symbols_put_name(const struct elf_symbols *symbols, uint32_t function, struct buffer *out);

// Appends the name of a symbol that is no function, lies at the linked `address` and begins with `prefix`. The first
// call reads all such symbols, for 8 bytes each.
bool elf_symbols_put_label(struct elf_symbols *symbols, uint64_t address, const char *prefix, struct buffer *out);
