#include "cli/view_args.h"

#include <ctype.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/dump_args.h"

#define AT(member) offsetof(struct view_args, member)

static const char *const groupings[] = {"method", "type", "namespace", "module", "thread", "activity", NULL};

const struct option_spec view_part_options[] = {
    {"from", 0, OPTION_TEXT, AT(from), "T", "from this offset (2.5s) or ISO time"},
    {"to", 0, OPTION_TEXT, AT(to), "T", "up to this one"},
    {"thread", 0, OPTION_LIST, AT(threads), "ID|NAME", "only this thread; may be repeated, and * stands for any text"},
    {"activity", 0, OPTION_TEXT, AT(activity), "RE", "only what is done for such a route or activity"},
    {"trace-id", 0, OPTION_TEXT, AT(trace_id), "ID", "only what is done for this trace id, or traceparent header"},
    {"process", 0, OPTION_INTEGER, AT(options.selection.process), "PID",
     "only this process, of a trace that holds several", .min = 1, .max = INT32_MAX},
    {"redact", 0, OPTION_FLAG, AT(options.redact), NULL, REDACT_HELP},
    {0},
};

const struct option_spec view_stack_options[] = {
    {"focus", 0, OPTION_LIST, AT(focus), "RE", "keep only stacks with such a frame; if repeated, with one of each"},
    {"ignore", 0, OPTION_LIST, AT(ignore), "RE", "drop stacks with such a frame"},
    {"fold", 0, OPTION_LIST, AT(fold), "RE", "charge such frames to their callers"},
    {"my-code", 0, OPTION_FLAG, AT(options.filters.my_code), NULL,
     "charge all framework and native frames to their callers"},
    {"group-by", 0, OPTION_CHOICE, AT(options.filters.group_by), "WHAT",
     "what a row is: method (the default), type, namespace, module, thread or activity", .choices = groupings},
    {"callers", 0, OPTION_TEXT, AT(callers), "RE", "who calls these methods; with --tree, all the way up"},
    {"callees", 0, OPTION_TEXT, AT(callees), "RE", "what these methods call; with --tree, all the way down"},
    {"interval", 0, OPTION_DURATION, AT(options.interval_ns), "D", "a column for each window of this length"},
    {"raw-names", 0, OPTION_FLAG, AT(options.raw_names), NULL, "spell methods as the runtime does, not as C# does"},
    {0},
};

const struct option_spec view_event_options[] = {
    {"provider", 0, OPTION_LIST, AT(providers), "NAME",
     "only this provider's events; may be repeated, and * stands for any text"},
    {"event", 0, OPTION_LIST, AT(events), "NAME", "only events of this name or id; likewise"},
    {0},
};

const struct option_spec view_heap_options[] = {
    {"type", 0, OPTION_TEXT, AT(options.type), "NAME",
     "only this type: its name, with or without the namespace, or a part of it; * stands for any text"},
    {"min-size", 0, OPTION_SIZE, AT(options.min_size), "SIZE", "only objects at least this large"},
    {"generation", 0, OPTION_CHOICE, AT(options.generation), NULL,
     "only objects there: a generation, or the large or the pinned object heap", .choices = heap_generation_names},
    {"pinned", 0, OPTION_FLAG, AT(options.pinned), NULL, "only objects that cannot move"},
    {"retained", 0, OPTION_FLAG, AT(options.retained), NULL,
     "copy a running process's heap, to leave dead objects out and add retained sizes, as for a file"},
    {0},
};

const struct option_spec view_dump_options[] = {
    DUMP_OPTIONS(struct view_args, options),
    {0},
};

static struct name_list names_of(struct text_list list)
{
    return (struct name_list){list.items, list.count};
}

static struct error *parse_pattern(const char *source, const char *option, struct pattern **out)
{
    return source ? error_wrap(pattern_create(source, out), "bad value for %s", option) : NULL;
}

static struct error *parse_patterns(struct text_list sources, const char *option, struct pattern_list *out)
{
    array_each (source, &sources)
        TRY(parse_pattern(*source, option, array_push(out)));
    return NULL;
}

// A route can be pasted as it is: a brace before a letter would be an error anyway.
static struct error *parse_activity(const char *source, struct pattern **out)
{
    SCOPED(buffer) struct buffer escaped = {0};
    for (const char *at = source; *at; at++) {
        buffer_fill(&escaped, '\\',
                    *at == '{' && (isalpha((unsigned char)at[1]) || at[1] == '_') && (at == source || at[-1] != '\\'));
        buffer_put_char(&escaped, *at);
    }
    return parse_pattern(buffer_text(&escaped), "--activity", out);
}

// A traceparent header is VERSION-TRACE-SPAN-FLAGS.
static struct error *parse_trace_id(struct view_args *args)
{
    const char *id = args->trace_id + (strcspn(args->trace_id, "-") == 2 && args->trace_id[2] ? 3 : 0);
    if (strspn(id, "0123456789abcdefABCDEF") != TRACE_ID_LENGTH || strcspn(id, "-") != TRACE_ID_LENGTH)
        return error_hint(
            error_create(ERROR_INPUT, "bad value for --trace-id: '%s' is not 32 hexadecimal digits", args->trace_id),
            "the `requests` view lists those of the slowest requests");
    args->options.trace_id = memcpy(args->bare_trace_id, id, TRACE_ID_LENGTH);
    return NULL;
}

static struct error *parse_values(struct view_args *args)
{
    struct view_options *options = &args->options;
    options->has_generation = options->generation >= 0;
    options->threads = names_of(args->threads);
    options->providers = names_of(args->providers);
    options->events = names_of(args->events);
    if (args->from)
        TRY(error_wrap(moment_parse(args->from, &options->selection.from), "bad value for --from"));
    if (args->to)
        TRY(error_wrap(moment_parse(args->to, &options->selection.to), "bad value for --to"));
    if (args->trace_id)
        TRY(parse_trace_id(args));
    if (args->activity)
        TRY(parse_activity(args->activity, &options->activity));
    TRY(parse_patterns(args->focus, "--focus", &options->filters.focus));
    TRY(parse_patterns(args->ignore, "--ignore", &options->filters.ignore));
    TRY(parse_patterns(args->fold, "--fold", &options->filters.fold));
    TRY(parse_pattern(args->callers, "--callers", &options->filters.callers));
    return parse_pattern(args->callees, "--callees", &options->filters.callees);
}

// An option that is accepted does its job.
static struct error *check_features(const struct view_request *request, const struct view *view)
{
    const struct view_args *args = request->args;
    const struct stack_filters *filters = &args->options.filters;
    const struct {
        bool is_used;
        const char *option;
        unsigned features; // any one of these
    } uses[] = {
        {args->options.tree, "--tree", VIEW_STACKS | VIEW_TREE},
        {request->is_export, "this --format", VIEW_STACKS | VIEW_TREE},
        {args->from || args->to, args->from ? "--from" : "--to", VIEW_STACKS | VIEW_TIME_RANGE},
        {args->threads.count > 0, "--thread", VIEW_STACKS | VIEW_THREADS},
        {args->activity || args->trace_id, args->activity ? "--activity" : "--trace-id", VIEW_STACKS | VIEW_ACTIVITIES},
        {args->focus.count > 0, "--focus", VIEW_STACKS},
        {args->ignore.count > 0, "--ignore", VIEW_STACKS},
        {args->fold.count > 0, "--fold", VIEW_STACKS},
        {filters->my_code, "--my-code", VIEW_STACKS},
        {filters->group_by != GROUP_METHOD, "--group-by", VIEW_STACKS},
        {args->callers || args->callees, args->callers ? "--callers" : "--callees", VIEW_STACKS},
        {args->options.interval_ns > 0, "--interval", VIEW_STACKS},
        {args->providers.count > 0, "--provider", VIEW_EVENT_FILTERS},
        {args->events.count > 0, "--event", VIEW_EVENT_FILTERS},
        {args->options.type != NULL, "--type", VIEW_TYPE_FILTER},
        {args->options.min_size > 0, "--min-size", VIEW_OBJECT_FILTERS},
        {args->options.has_generation, "--generation", VIEW_OBJECT_FILTERS},
        {args->options.pinned, "--pinned", VIEW_OBJECT_FILTERS},
        {args->options.retained, "--retained", VIEW_RETAINED},
    };
    if (view->features & VIEW_NEEDS_EVENT && !args->events.count && !args->providers.count)
        return error_hint(error_create(ERROR_INPUT, "the %s view needs --event NAME", view->name),
                          "the `info` view lists a trace's events");
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!uses[i].is_used || view->features & uses[i].features)
            continue;
        SCOPED(buffer) struct buffer names = {0};
        for (const struct view *const *other = named_views; *other; other++)
            if ((*other)->features & uses[i].features)
                buffer_printf(&names, "%s%s", names.size ? ", " : "", (*other)->name);
        return error_hint(error_create(ERROR_INPUT, "%s does not apply to the %s view", uses[i].option, view->name),
                          "it is for these views: %s", buffer_text(&names));
    }
    return NULL;
}

// A view's name wins over a file's. A word that is neither was meant as a view, unless it looks like a path.
static struct error *take_view(struct view_request *request)
{
    request->paths = names_of(request->operands);
    if (request->paths.count < 2)
        return NULL;
    const char *last = request->paths.items[request->paths.count - 1];
    AUTO(error) struct error *unknown = view_find(last, &request->view);
    request->paths.count -= !unknown;
    bool is_file = text_equal(last, "-") || strpbrk(last, "./") || access(last, F_OK) == 0;
    return is_file ? NULL : STEAL(unknown);
}

struct error *view_request_settle(struct view_request *request, const struct view *fallback)
{
    TRY(take_view(request));
    TRY(parse_values(request->args));
    if (request->view)
        return check_features(request, request->view);
    AUTO(error) struct error *misfit = check_features(request, fallback);
    request->view = misfit ? &cpu_view : fallback;
    return misfit ? check_features(request, &cpu_view) : NULL;
}

void view_request_deinit(struct view_request *request)
{
    pattern_destroy(request->args->options.activity);
    stack_filters_deinit(&request->args->options.filters);
}
