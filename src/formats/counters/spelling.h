// Numbers and times as the world's spreadsheets spell them. Some spellings have two meanings, and one value cannot tell
// which holds: 1,234 and 01/02/2025. So each is read both ways, and its file decides.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum number_style { DECIMAL_POINT, DECIMAL_COMMA, NUMBER_STYLES };

// Takes groups of thousands, an exponent, NaN and infinity.
bool spelled_number(const char *text, enum number_style style, double *out);

enum date_order { MONTH_FIRST, DAY_FIRST, DATE_ORDERS };

struct spelled_time {
    bool is_valid[DATE_ORDERS];
    int64_t unix_ns[DATE_ORDERS];
    bool has_date, has_seconds;
};

// Takes ISO 8601, dates in numbers or with an English month, AM and PM, a time alone, a spreadsheet's day number, and
// Unix time.
struct spelled_time spelled_time(const char *text);
