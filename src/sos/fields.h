// The table of an object's or a struct's fields.
#pragma once
#include "sos/session.h"

struct fields_place {
    const struct clr_type *type;
    uint64_t data;  // where the first field is
    bool is_object; // so that offsets count from its method table
};

// Each line begins with `indent` blanks.
void fields_print(struct shell *shell, struct fields_place place, int indent, bool with_statics);

// As SOS shows it: a reference or a struct by its address, a character in hex.
void fields_put_value(struct clr *clr, uint64_t address, enum clr_element element, struct buffer *out);
