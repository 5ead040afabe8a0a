// The options that choose and shape a view, which `report` and `diff` share.
#pragma once
#include "analysis/view.h"
#include "cli/command.h"
#include "model/operation.h"

struct view_args {
    struct view_options options; // complete once view_request_settle has run
    const char *from, *to, *activity, *trace_id, *callers, *callees;
    char bare_trace_id[TRACE_ID_LENGTH + 1];
    struct text_list threads, focus, ignore, fold, providers, events;
};

#define REDACT_HELP "leave out arguments, query strings, SQL literals, messages and string contents"

extern const struct option_spec view_part_options[], view_stack_options[], view_event_options[], view_heap_options[],
    view_dump_options[];

// For a command's `groups`, with the offset of its `struct view_args`.
// clang-format off
#define VIEW_OPTION_GROUPS(offset)                                       \
    {"Which part", view_part_options, offset},                           \
    {"Stacks (RE is a regular expression)", view_stack_options, offset}, \
    {"Events", view_event_options, offset},                              \
    {"Heaps", view_heap_options, offset},                                \
    {"Dumps", view_dump_options, offset}
#define VIEW_ARGS_DEFAULTS {.options.generation = -1}
// clang-format on

// The caller sets the first three.
struct view_request {
    struct view_args *args;
    struct text_list operands; // files, and perhaps a view behind them
    bool is_export;

    struct name_list paths;
    const struct view *view;
};

// Splits the operands, parses times and patterns, and refuses an option that the view does not take. With no view
// named, it is `cpu` if an option asks for stacks, and otherwise `fallback`.
struct error *view_request_settle(struct view_request *request, const struct view *fallback);
void view_request_deinit(struct view_request *request);
