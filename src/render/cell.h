// One value, for people or for programs.
#pragma once
#include "base/json.h"
#include "model/report.h"

// Rounded, with its unit, and safe for a terminal.
void cell_put_readable(struct buffer *out, struct value value, enum unit unit, bool is_change);

// The summary's field at `index`, and those that are joined to it. Returns false for a field without a line of its own.
bool cell_put_summary(struct buffer *out, const struct report *report, size_t index);

// A VALUE_INTEGER or VALUE_NUMBER as JSON and CSV spell it, to six decimals (a nanosecond, for milliseconds) or six
// digits. Appends nothing for a number that is not finite.
void cell_put_number(struct buffer *out, struct value value);

void cell_put_json(struct json *json, struct value value);
