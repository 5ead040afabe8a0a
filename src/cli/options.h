// Parses a command's words by its option tables.
//
// Not getopt_long, because scripts written for Microsoft's tools say `--name:value` and `--flag false` as well as
// `--name value` and `--name=value`, and because an abbreviation that works today would break when an option is added.
#pragma once
#include "cli/command.h"

// Text in `args` and `call` points into `words`. Call options_release afterwards, also after an error.
struct error *options_parse(const struct command *command, char *const *words, void *args, struct invocation *call);
void options_release(const struct command *command, void *args, struct invocation *call);

// The name of the first option that is not as in the command's `defaults`, and not among `names`, which end in NULL; or
// NULL.
const char *options_first_other(const struct command *command, const void *args, const char *const *names);

// The option that `word` names, if the next word would be its value; or NULL.
const struct option_spec *options_awaiting_value(const struct command *command, const char *word);
