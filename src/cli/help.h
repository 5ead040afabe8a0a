// The text of --help, made from a command's tables.
#pragma once
#include "cli/command.h"

void help_describe(const struct command *command, const char *name, struct buffer *out);

// One entry of a list: a term, and its explanation wrapped beside it.
void help_put_entry(struct buffer *out, const char *term, const char *explanation);
