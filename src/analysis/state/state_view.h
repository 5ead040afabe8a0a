// What the views of a process's state share: how they name threads, frames and locks, and the report's start.
#pragma once
#include "analysis/view.h"

struct state_view {
    const struct process_state *state;
    const struct view_options *options;
    struct arena arena; // for the names below
};

// A view's `start_on_state` and `destroy`.
void *state_view_create(const struct process_state *state, const struct view_options *options);
void state_view_destroy(void *context);

// Has the state's notices, and unless it is a section, its facts.
struct report *state_view_report(struct state_view *view, const char *name, const char *title, bool is_section);
void state_view_add_facts(struct state_view *view, struct report *report);

// As C# spells it, or with --raw-names as the runtime does: Shop.Orders.PlaceAsync.
const char *state_method_name(struct state_view *view, struct method method);

// Of the thread's innermost method of the user's; or NULL.
const char *state_site_name(struct state_view *view, const struct process_thread *thread);

// `4312 (Debit)`. NULL for NULL.
const char *state_thread_name(struct state_view *view, const struct process_thread *thread);

// `static Cache.Gate`, or `Ledger 0x7f3a40012d58`. NULL for NULL.
const char *state_lock_name(struct state_view *view, const struct process_lock *lock);

// A list of names, for a pair of columns: JSON with the innermost first, and a path that ends in it.
struct name_chain {
    ARRAY(const char *) names;
    struct buffer json, path;
};

void name_chain_deinit(struct name_chain *chain);

// Adds the frames that name a method.
void name_chain_add_frames(struct name_chain *chain, struct state_view *view, const struct stack_frame *frames,
                           size_t count);
void name_chain_spell(struct name_chain *chain);

// The reports of the views, for the overview.
struct report *state_threads_report(struct state_view *view, bool is_section);
struct report *state_locks_report(struct state_view *view, bool is_section);
struct report *state_async_report(struct state_view *view, bool is_section);
