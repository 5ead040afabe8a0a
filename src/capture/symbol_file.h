// The symbols of a file that a process has mapped: its own, or those of the file that its .gnu_debuglink names, if
// that lies beside it and is of the same build.
#pragma once
#include "formats/elf_symbols.h"
#include "target/process.h"

// Must not move.
struct symbol_file {
    int fd, debug_fd;
    struct elf_symbols *symbols; // NULL if the file is unreadable or damaged
    struct elf_section managed;  // the methods that Native AOT has compiled; empty in any other file
    char debug_name[256];        // or ""
};

// Takes over `fd`, which may be -1. `path` is the file's, as /proc spells it. Functions beyond `limit` are left out.
void symbol_file_init(struct symbol_file *file, const struct process *process, int fd, const char *path, size_t limit);
void symbol_file_deinit(struct symbol_file *file);
