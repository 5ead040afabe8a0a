// Reads the names that the Native AOT compiler gives to symbols, and spells them as the runtime would:
//
//     Shop_Shop_Orders__PlaceAsync_d__4__MoveNext     Shop!Shop.Orders+<PlaceAsync>d__4.MoveNext
//
// The compiler joins assembly, namespace, type and method, and turns all punctuation into underscores. So this is a
// guess by the usual shapes of names: a nested type reads as if it were in a namespace, and so does a type's name with
// an underscore in it. An overload keeps the number by which it is told from the others, and has no signature.
#pragma once
#include <stdbool.h>

#include "base/arena.h"
#include "model/method.h"

// What begins the symbol of a type's method table.
#define AOT_TYPE_PREFIX "_ZTV"
// The same for an object that holds the static fields of a class, which it does not name.
#define AOT_STATICS_PREFIX "__GCStaticEEType"

// `app` is the name of the main assembly, which helps to tell where an assembly's name ends. Text is in `arena`.
struct method aot_name_method(const char *symbol, const char *app, struct arena *arena);

// From the symbol of a method table. Only `module` and `type` are set.
struct method aot_name_type(const char *symbol, const char *app, struct arena *arena);
