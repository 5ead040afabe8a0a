// A Linux core file, as the kernel and the runtime's createdump write it: elf(5), core(5).
#pragma once
#include "base/arena.h"
#include "base/array.h"
#include "base/cursor.h"
#include "formats/elf_symbols.h"

// The order of `struct user_regs_struct` on x86-64.
// clang-format off
enum core_register {
    CORE_R15, CORE_R14, CORE_R13, CORE_R12, CORE_RBP, CORE_RBX, CORE_R11, CORE_R10, CORE_R9, CORE_R8, CORE_RAX,
    CORE_RCX, CORE_RDX, CORE_RSI, CORE_RDI, CORE_ORIG_RAX, CORE_RIP, CORE_CS, CORE_EFLAGS, CORE_RSP, CORE_SS,
    CORE_REGISTER_COUNT = 27,
};
// clang-format on

struct core_thread {
    uint32_t id;
    int signal; // that it was handling, or 0
    uint64_t registers[CORE_REGISTER_COUNT];
};

// A part of a file that the process had mapped.
struct core_mapping {
    uint64_t start, end, file_offset;
    const char *path;
};

struct core_range {
    uint64_t start, end;
    const uint8_t *bytes; // NULL if the file ends before them
};

// A zeroed one is empty.
struct core {
    uint32_t pid;
    const char *command;                 // its first 80 bytes, or ""
    ARRAY(struct core_range) ranges;     // by address, and apart
    ARRAY(struct core_mapping) mappings; // likewise
    ARRAY(struct core_thread) threads;
    bool has_signal;           // without it the threads' signals mean nothing: .NET Core 3.1 gives each a SIGABRT
    uint64_t size, whole_size; // of the file, and what that should be: more if it is cut
    struct arena arena;
};

// Whether these first bytes are those of a dump of any system or processor, which core_read then names.
bool core_recognise(struct cursor head);

// Refuses by name what core_read would, from the first 64 bytes.
struct error *core_check_kind(struct cursor head);

// Borrows from `file`. A cut file is no error while its notes are whole. Call core_deinit either way.
struct error *core_read(struct cursor file, struct core *core);
void core_deinit(struct core *core);

// The error for a file of which a part is missing.
struct error *core_cut_error(const struct core *core);

// The first that ends behind `address`, or NULL.
const struct core_range *core_range_from(const struct core *core, uint64_t address);
const struct core_mapping *core_mapping_from(const struct core *core, uint64_t address);

struct build_id {
    char hex[65];
};

// Empty if it has none. With `is_loaded`, `file` is the image in memory, where the parts lie elsewhere than on disk.
struct build_id elf_build_id(const struct elf_file *file, bool is_loaded);
