// The names of the methods and types of an app that was compiled with Native AOT. Its runtime knows none of them, and
// sends only addresses, so they come from the program's symbols.
#pragma once
#include "model/code_map.h"
#include "model/event.h"
#include "target/process.h"

struct aot_image;

// NULL for any other process, and for one that we cannot see. Borrows `process`.
struct aot_image *aot_image_create(const struct process *process);
void aot_image_destroy(struct aot_image *image);

// Why there are no names, with the remedy; or NULL if there are. `image` may be NULL.
const char *aot_image_lack(const struct aot_image *image);

// Calls back for each method in `stack` that no earlier stack had. The module of `code->method` is set.
void aot_image_meet(struct aot_image *image, const struct event_stack *stack,
                    void (*met)(void *context, const struct code_range *code), void *context);

// The `module` and `type` of a method table, which are empty if it has no symbol. They last as long as the image.
struct method aot_image_type(struct aot_image *image, uint64_t method_table);
