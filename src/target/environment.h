// Asks a runtime for its environment variables as they are now, which /proc does not tell.
#pragma once
#include "target/target.h"

// Takes over `err`, and may destroy the query. Each variable is `NAME=VALUE` and a zero byte.
typedef void environment_callback(void *context, struct error *err, const struct buffer *variables);

struct environment_query;

// .NET Core 3.1 cannot be asked, and gives those that it began with.
struct environment_query *environment_query_create(struct loop *loop, struct runtime *runtime, int64_t timeout_ns,
                                                   environment_callback *callback, void *context);
void environment_query_destroy(struct environment_query *query);

// Steps through variables: `*position` starts at 0. The name lasts until `name` changes.
bool environment_next(const struct buffer *variables, size_t *position, struct buffer *name, const char **out_value);
