// The shell's commands and their options as data. Parsing, help and completion come from these tables.
#pragma once
#include "sos/session.h"

// Each kind names the type of the field that it sets.
enum sos_kind {
    SOS_FLAG,    // bool
    SOS_TEXT,    // const char *
    SOS_ADDRESS, // struct sos_number, from hex
    SOS_NUMBER,  // struct sos_number, from decimal, or from hex behind 0x
    SOS_IGNORED, // none: a flag that asks for what is done anyway
    SOS_REFUSED, // none: SOS has it and we do not. Its help says what to do instead
};

struct sos_number {
    uint64_t value;
    bool is_given;
};

// An option takes one dash or two, and any letter case. One whose names do not begin with a dash is an operand.
struct sos_option {
    const char *names; // with blanks between them: "--tid -t", "ADDRESS". An optional operand is in brackets
    enum sos_kind kind;
    size_t offset;
    const char *value_name;
    const char *help;
};

struct sos_command {
    const char *names; // with blanks between them
    const char *summary;
    const struct sos_option *options; // ends in an entry without names; or NULL
    const char *details;              // or NULL
    size_t args_size;
    struct error *(*run)(struct shell *shell, const void *args);
};

// Ends in NULL.
extern const struct sos_command *const sos_commands[];

// Also knows a debugger's spelling, `!DumpHeap`.
struct error *sos_find_command(const char *word, const struct sos_command **out);

struct sos_words {
    char **items;
    size_t count, capacity;
};

// Cuts `line` at blanks, in place. Quotes of either kind hold a word together, and # begins a comment.
struct error *sos_split(char *line, struct sos_words *out);

// Text in `args` points into `words`.
struct error *sos_parse(const struct sos_command *command, char *const *words, size_t count, void *args);

extern const struct sos_command sos_clrmodules, sos_clrstack, sos_clrthreads, sos_dumparray, sos_dumpasync,
    sos_dumpheap, sos_dumpobj, sos_dumpstackobjects, sos_dumpvc, sos_eeheap, sos_exit, sos_finalizequeue, sos_gchandles,
    sos_gcroot, sos_help, sos_modules, sos_objsize, sos_parallelstacks, sos_printexception, sos_syncblk, sos_threadpool,
    sos_threads;

// Steps through the words of `names`. `*at` starts at `names`, and `*size` at 0.
static inline bool sos_next_name(const char **at, size_t *size)
{
    *at += *size + ((*at)[*size] == ' ');
    *size = strcspn(*at, " ");
    return *size;
}
#define sos_each_name(name, size, names) /* NOLINTNEXTLINE(*-macro-parentheses) */ \
    for (const char *name = (names); name; (name) = NULL)                          \
        for (size_t size = 0; sos_next_name(&(name), &(size));) /* NOLINT(*-macro-parentheses) */
