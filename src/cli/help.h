// The text of --help, made from a command's tables.
#pragma once
#include "cli/command.h"

void help_describe(const struct command *command, const char *name, struct buffer *out);

// `clrlens report FILE... [VIEW] [OPTIONS]`, and the end of the line.
void help_put_usage(struct buffer *out, const struct command *command, const char *name);

// `-o, --output FILE`. Blanks stand in for a missing letter.
void help_put_term(struct buffer *out, const struct option_spec *spec);

// One entry of a list: a term, and its explanation wrapped beside it.
void help_put_entry(struct buffer *out, const char *term, const char *explanation);
