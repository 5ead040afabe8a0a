// Respells the names that the data access library gives, in which type arguments carry their assemblies:
//
//     System.Collections.Generic.Dictionary`2+Entry[[System.String, System.Private.CoreLib],[Shop.Order, Shop]][]
#pragma once
#include "base/arena.h"
#include "model/method.h"

enum name_style {
    NAME_CLRMD, // System.Collections.Generic.Dictionary<System.String, Shop.Order>+Entry[]
    NAME_HEAP,  // the same without the blank, as a heap graph has it
    NAME_TRACE, // System.Collections.Generic.Dictionary`2+Entry[System.String,Shop.Order][], as a method has it
};

void name_put_type(struct buffer *out, const char *raw, enum name_style style);

// Splits `Shop.Orders.Place(Int32)`. `module_path` may be "".
struct method name_split_method(const char *raw, const char *module_path, struct arena *arena);
