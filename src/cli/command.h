// Commands and their options as data. Parsing and help both come from these tables.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"

// Each kind names the type of the field that it sets.
enum option_kind {
    OPTION_FLAG,     // bool. Also takes a value: `--flag:false`, `--flag false`
    OPTION_TRISTATE, // enum tristate: a flag whose absence means something else
    OPTION_TEXT,     // const char *
    OPTION_OPTIONAL, // const char *: "" unless a value is joined to it, as in `--name=value`
    OPTION_LIST,     // struct text_list: may be given several times
    OPTION_INTEGER,  // int64_t, from `min` to `max`
    OPTION_DURATION, // int64_t, in nanoseconds
    OPTION_SIZE,     // int64_t, in bytes
    OPTION_CHOICE,   // int or an enum: the index in `choices`, whose case does not matter
};

enum tristate { TRISTATE_UNSET, TRISTATE_FALSE, TRISTATE_TRUE };

struct text_list {
    const char **items;
    size_t count, capacity;
};

struct option_spec {
    const char *name;
    char letter; // or 0
    enum option_kind kind;
    size_t offset;
    const char *value_name;     // for help: "PID". NULL for a flag or a choice
    const char *help;           // NULL hides the option
    const char *alias;          // a second long name
    const char *const *choices; // ends in NULL
    int64_t min, max;
};

// Options that fill one struct, which lies at `offset` in a command's arguments. Commands share them.
struct option_group {
    const char *title;
    const struct option_spec *options; // ends in an entry without a name
    size_t offset;
};

// One run of a command.
struct invocation {
    const char *name;          // as the user would type it: "clrlens trace collect", "dotnet-trace collect"
    struct text_list operands; // the words that are not options
    char *const *program;      // what follows `--`, ending in NULL; or NULL
    int exit_code;             // of a run that returns no error
};

struct command {
    const char *name;
    const char *summary;  // NULL hides the command
    const char *operands; // for help: "FILE [VIEW]"
    size_t min_operands, max_operands;
    bool takes_program;                       // `-- COMMAND`. Otherwise `--` only ends the options
    const char *details;                      // for help: more to say, and examples
    void (*describe)(struct buffer *out);     // for help: details that come from another table
    const struct option_group *groups;        // ends in an entry without options
    const struct command *const *subcommands; // ends in NULL; such a command has no `run` of its own
    size_t args_size;
    const void *defaults; // or NULL, for zeros
    struct error *(*run)(void *args, struct invocation *call);
};

// The subcommand of that name, or NULL.
const struct command *command_find(const struct command *parent, const char *name);

// Calls `put` for `command` and for all below it, each with its whole name.
void command_walk(const struct command *command, const char *name,
                  void (*put)(const struct command *command, const char *name, struct buffer *out), struct buffer *out);

// Finds the subcommand that `words` name, parses its options and runs it. `words` ends in NULL, and `name` is how the
// user reached `command`.
struct error *command_dispatch(const struct command *command, const char *name, char *const *words, int *out_exit_code);
