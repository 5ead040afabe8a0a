// One value, for people or for programs.
#pragma once
#include "base/buffer.h"
#include "model/report.h"

// Rounded, with its unit, and safe for a terminal.
void cell_put_readable(struct buffer *out, struct value value, enum unit unit);

// A VALUE_INTEGER or VALUE_NUMBER as JSON and CSV spell it, to six decimals: a nanosecond, for milliseconds. Appends
// nothing for a number that is not finite.
void cell_put_number(struct buffer *out, struct value value);
