// Reads lines at a terminal, with editing, completion by Tab, and a history that outlasts the program.
#pragma once
#include "base/buffer.h"

// Appends each word that could stand last in `line`, with a blank behind it.
typedef void line_completer(const char *line, struct buffer *out);

struct line_editor;

// `name` is that of the history's file, in $XDG_STATE_HOME/clrlens.
struct line_editor *line_editor_create(const char *name, line_completer *complete);
void line_editor_destroy(struct line_editor *editor);
DEFINE_AUTO(line_editor)

// The line lasts until the next call. It is empty after Ctrl+C, and NULL at the end of the input.
const char *line_editor_read(struct line_editor *editor);
