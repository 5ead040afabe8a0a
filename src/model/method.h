// What a frame is once it has a name, and a table that gives equal methods equal ids.
//
// A method's identity is its module, type, name and signature, never its address or its tier.
#pragma once
#include "base/buffer.h"
#include "base/interner.h"

enum method_kind {
    METHOD_MANAGED,
    METHOD_UNNAMED, // an address that nothing in the trace describes
    METHOD_PLAIN,   // only a name: another profiler's frame, or a group of methods
    METHOD_MARKER,  // not code: a note in a stack's place, such as "[cut stack]"
    METHOD_NATIVE,  // a function of a library, or a label for such code: "[libssl.so.3]", "[kernel]"
};

// Spelled as the runtime spells it. A part that does not apply is empty.
struct method {
    enum method_kind kind;
    const char *module;    // Shop
    const char *type;      // Shop.Orders+<PlaceAsync>d__4
    const char *name;      // MoveNext
    const char *signature; // instance void  ()
};

#define UNNAMED_METHOD ((struct method){METHOD_UNNAMED, "", "", "[unnamed]", ""})
#define PLAIN_METHOD(name) ((struct method){METHOD_PLAIN, "", "", name, ""})
#define MARKER_METHOD(name) ((struct method){METHOD_MARKER, "", "", name, ""})
#define MARKER_CUT "[cut stack]"
#define MARKER_NO_STACK "[no stack]"

// Ids count up from 1. A zeroed table is empty and ready.
struct method_table {
    struct interner packed;
    ARRAY(struct method) methods; // id - 1
    struct buffer scratch;
};

void method_table_deinit(struct method_table *table);

// Copies `method`.
uint32_t method_table_add(struct method_table *table, struct method method);

// The text lives as long as the table.
static inline struct method method_table_get(const struct method_table *table, uint32_t id)
{
    return table->methods.items[id - 1];
}

// One more than the highest id.
static inline uint32_t method_table_limit(const struct method_table *table)
{
    return (uint32_t)table->methods.count + 1;
}

// From the signature: "(int32,class System.String)", or "".
const char *method_parameters(struct method method);

// Namespace.Type.Method(args), as the runtime spells them.
void method_put_raw_name(struct method method, struct buffer *out);

// Module!Namespace.Type.Method(args), or ?!?: the names in Microsoft's converted files.
void method_put_exported_name(struct method method, struct buffer *out);
