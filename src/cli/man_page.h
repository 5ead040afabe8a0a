// A command's tables as a page of section 1, in the macros of man(7).
#pragma once
#include "cli/command.h"

// `command` is clrlens_command, whose page lists the others, or one directly below it, whose page holds all its verbs.
void man_page_put(const struct command *command, struct buffer *out);
