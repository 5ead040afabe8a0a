// Single objects and their values.
#pragma once
#include "inspect/types.h"

// Where the first field is, and the first element of a plain array.
enum { OBJECT_DATA = 8, ARRAY_DATA = 16 };

struct clr_object {
    uint64_t address;
    uint64_t size;   // as SOS gives it: not rounded up to 8, and at least 24
    uint32_t length; // of an array or a string
    const struct clr_type *type;
};

// False if what is there does not begin with a method table.
bool clr_object_at(struct clr *clr, uint64_t address, struct clr_object *out);

// The bits of a number or a reference, widened with zeros. 0 if it cannot be read.
uint64_t clr_read_value(struct clr *clr, uint64_t address, enum clr_element element);

// The same for an object's instance field of that name; 0 if there is no such object or field.
uint64_t clr_field_value(struct clr *clr, uint64_t object, const char *name);

// Appends at most `limit` UTF-16 units of a string as UTF-8, with U+FFFD for a zero. False if it is no readable string.
bool clr_put_string(struct clr *clr, uint64_t address, size_t limit, struct buffer *out);

struct clr_array {
    uint64_t data; // the first element; the others follow at the type's `component_size`
    uint32_t rank;
    uint64_t bounds; // if it is not a plain vector: `rank` 32-bit lengths, then as many lower bounds. Else 0
    enum clr_element element;
    uint64_t element_type; // a method table, or 0
};

bool clr_array_of(struct clr *clr, const struct clr_object *object, struct clr_array *out);

// Appends what in `from` refers to `to`: `_items`, `[3]`, `[3].value`, `_state.Task`; or `static Shop.Cache.Entries`
// where `from` is the runtime's array of statics. False, with nothing appended, if no field does: a dependent handle.
bool clr_put_reference_name(struct clr *clr, uint64_t from, uint64_t to, struct buffer *out);

// The same for the reference that lies `offset` bytes into an object.
void clr_put_slot_name(struct clr *clr, const struct clr_object *object, uint64_t offset, struct buffer *out);

// Calls `visit` with the offset of each reference in an object, null ones too, until it returns false.
void clr_each_slot(struct clr *clr, const struct clr_object *object, bool (*visit)(void *context, uint64_t offset),
                   void *context);
