// Undoes the names that the C# compiler and the runtime make up, so that a report reads like the source.
//
//     Shop.Orders+<PlaceAsync>d__4 . MoveNext             Shop.Orders . PlaceAsync
//     Shop.Orders+<>c__DisplayClass3_0 . <Place>b__1      Shop.Orders . Place.lambda1
//     Shop.Orders . <Place>g__Check|3_0                   Shop.Orders . Place.Check
//     Shop.Cache`1+Entry[System.Int32] . Touch            Shop.Cache<int>+Entry . Touch
#pragma once
#include "model/method.h"

// Appends the type, in which `+` still joins nested types, and the method's name. Returns whether the method is the
// body of an async method or an iterator, whose signature is not the one in the source.
bool csharp_name(struct method method, struct buffer *type, struct buffer *name);

// The length of the namespace at the start of a type's name, without the dot.
size_t csharp_namespace_length(const char *type);

// "(int, string)" for "(int32,class System.String)".
void csharp_put_parameters(struct method method, struct buffer *out);
