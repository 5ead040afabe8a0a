// Types and their fields.
#pragma once
#include "inspect/clr.h"

// ECMA-335 II.23.1.16. A field's is one of these: every reference counts as ELEMENT_CLASS, and an enum as its number.
enum clr_element {
    ELEMENT_BOOLEAN = 0x02,
    ELEMENT_CHAR,
    ELEMENT_I1,
    ELEMENT_U1,
    ELEMENT_I2,
    ELEMENT_U2,
    ELEMENT_I4,
    ELEMENT_U4,
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_R4,
    ELEMENT_R8,
    ELEMENT_POINTER = 0x0f,
    ELEMENT_BYREF,
    ELEMENT_STRUCT,
    ELEMENT_CLASS,
    ELEMENT_NATIVE_INT = 0x18,
    ELEMENT_NATIVE_UINT,
    ELEMENT_FUNCTION_POINTER = 0x1b,
};

struct clr_type {
    uint64_t method_table, parent, ee_class, module; // addresses; `parent` is a method table, or 0
    uint32_t token;
    const char *name;        // as ClrMD and `dumpheap` spell it: System.Collections.Generic.List<System.String>; "Free"
    const char *raw_name;    // as `dumpobj` does: System.Collections.Generic.List`1[[System.String, System.Private...]]
    const char *module_path; // or ""
    uint32_t base_size, component_size;
    bool has_references, is_free, is_string, is_array;
    bool has_dynamic_statics; // they are not kept with its module's
};

// NULL if that is no method table.
const struct clr_type *clr_type_at(struct clr *clr, uint64_t method_table);

// Whether `type` is the class of that name, or derives from it.
bool clr_type_is(struct clr *clr, const struct clr_type *type, const char *name);

// A loaded type of System.Private.CoreLib that is not generic, such as "System.Threading.ThreadPool"; or NULL.
const struct clr_type *clr_core_type(struct clr *clr, const char *name);

struct clr_field {
    const char *name;
    const struct clr_type *owner; // the class that declares it
    uint64_t type;                // a method table, or 0 if that type is not loaded
    enum clr_element element;
    uint32_t token;
    uint32_t offset; // of an instance field: from the start of the data, which is 8 bytes into an object
    bool is_static, is_thread_static; // a thread static is both
    bool is_in_image;                 // a static whose value is part of its assembly
};

// Those of its base classes first, and within a class in the runtime's order, statics included.
const struct clr_field *clr_fields(struct clr *clr, const struct clr_type *type, size_t *out_count);

// The most derived of that name, or NULL. `type` may be NULL.
const struct clr_field *clr_find_field(struct clr *clr, const struct clr_type *type, const char *name);

// Where a static's value is, or 0 if it has no storage yet. For a struct that is a reference to its box. `thread` is
// the `address` of a process_thread, and matters only for a thread static.
uint64_t clr_static_address(struct clr *clr, const struct clr_field *field, uint64_t thread);

// The bytes of a value of this kind, or 0 for a struct.
unsigned clr_element_size(enum clr_element element);
