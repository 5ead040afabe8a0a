// Puts the names of methods into a recording as early as they are known, so that they survive a crash of either side.
//
// Microsoft's reader lets an event name the whole file only if it tells of a method's load and marks it as jitted. So
// the rundown that we take at the start is rewritten to that form, and such an event is made for precompiled code
// that first runs later, for which the runtime gives only an entry point. Those have MethodToken 0, and their size is
// an upper bound: the method that starts nearest below an address is the right one.
//
// Under Native AOT the runtime lists nothing, so each method is written from the symbols when a stack first has it.
#pragma once
#include "capture/aot_image.h"
#include "capture/recorder.h"

struct names;

// Borrows both.
struct names *names_create(struct recorder *recorder, const struct process *process);
void names_destroy(struct names *names);

// NULL unless the app was compiled with Native AOT.
struct aot_image *names_aot_image(const struct names *names);

// Writes what is missing to name a stack that is looked at before it is recorded.
void names_cover(struct names *names, const struct event_stack *stack);

// For a type of the rundown at the start: the id under which its events are written, or 0 to leave them out.
uint32_t names_define_listed(struct names *names, const struct event_type *type);
void names_add_listed(struct names *names, uint32_t type_id, const struct event *event);

// Has `watcher` see each method that is written from here, as the payload of a load. NULL ends that.
void names_watch(struct names *names, void (*watcher)(void *context, struct cursor payload), void *context);

// For EVENT_MODULE_LOAD and EVENT_PRECOMPILED_ENTRY_POINT.
void names_observe(struct names *names, const struct event *event);

// Writes the precompiled methods that have been observed. Their modules are found in the process's mappings, so once it
// has gone they wait, unless `without_modules` says that no rundown will name them better.
void names_flush(struct names *names, bool without_modules);
