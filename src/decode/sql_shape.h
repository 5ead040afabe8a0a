// What a statement is whatever its values: the same query for another customer has the same shape.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

// Appends `sql` on one line and without comments, with `?` for each literal and `?, ...` for a list of them. In MySQL,
// backslashes escape, double quotes hold strings, and # begins a comment.
void sql_put_shape(const char *sql, bool is_mysql, struct buffer *out);
