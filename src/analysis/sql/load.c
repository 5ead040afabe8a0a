#include "analysis/sql/load.h"

#include "analysis/naming.h"
#include "analysis/redaction.h"
#include "analysis/slowest.h"
#include "analysis/sql/store.h"
#include "decode/allocations.h"
#include "decode/collections.h"
#include "decode/cpu_samples.h"
#include "decode/layouts.h"
#include "decode/operations.h"
#include "decode/thread_samples.h"
#include "model/framework.h"
#include "model/payload.h"

struct load {
    struct trace *trace;
    const struct view_options *options;
    struct sql_store *store;
    struct operations *operations;         // or NULL
    const struct collections *collections; // or NULL
    ARRAY(bool) is_stack_used;
    struct interner types;
    struct buffer text, more_text;
};

static struct value integer_unless_zero(uint64_t number)
{
    return number ? value_unsigned(number) : value_none();
}

static struct value stack_id(struct load *load, uint32_t stack)
{
    *array_at(&load->is_stack_used, stack) = true;
    return integer_unless_zero(stack);
}

static struct value request_id(const struct operation *operation)
{
    return integer_unless_zero(operation ? operation_root(operation)->id : 0);
}

#define OCCURRENCE(load, sample) \
    value_ms((sample)->time_ns), value_unsigned((sample)->thread), stack_id(load, (sample)->stack)

static struct sample sample_of(struct load *load, const struct event *event)
{
    return (struct sample){
        .stack = trace_stack(load->trace, event), .thread = event->thread, .time_ns = event->time_ns, .count = 1};
}

static bool wants_any(void *context, const struct event_type *type)
{
    (void)context, (void)type;
    return true;
}

static void number_stack(void *context, const struct event *event)
{
    struct load *load = context;
    stack_id(load, trace_stack(load->trace, event));
}

static void add_event(void *context, const struct event *event)
{
    struct load *load = context;
    struct buffer *fields = &load->text, *activity = &load->more_text;
    fields->size = activity->size = 0;
    if (!load->store->skips_fields)
        (load->options->redact ? redaction_put_fields : payload_json)(event, &(struct json){.out = fields});
    if (memcmp(&event->activity, &(struct guid){0}, sizeof event->activity) != 0)
        guid_put(activity, &event->activity);
    struct sample sample = sample_of(load, event);
    SQL_STORE_ADD(load->store, SQL_EVENTS, OCCURRENCE(load, &sample), value_text(event->type->provider),
                  value_text(event->type->name), value_unsigned(event->type->id), value_if_said(buffer_text(activity)),
                  value_if_said(buffer_text(fields)));
}

static void add_sample_part(void *context, const struct sample *part, const struct operation *operation, bool is_held)
{
    (void)is_held;
    struct load *load = context;
    bool is_cpu = cpu_source_of_kind(part->kind) != CPU_FROM_THREAD_SAMPLES;
    struct value weight = value_number(part->weight), none = value_none();
    SQL_STORE_ADD(load->store, SQL_SAMPLES, OCCURRENCE(load, part), request_id(operation), is_cpu ? weight : none,
                  is_cpu ? none : weight, value_unsigned(part->count));
}

static void add_sample(void *context, const struct sample *sample)
{
    struct load *load = context;
    operations_divide(load->operations, sample, add_sample_part, load);
}

static void add_allocation(void *context, const struct sample *sample)
{
    struct load *load = context;
    const char *heap = sample->kind & ALLOCATION_LARGE    ? "large"
                       : sample->kind & ALLOCATION_PINNED ? "pinned"
                                                          : "small";
    SQL_STORE_ADD(load->store, SQL_ALLOCATIONS, OCCURRENCE(load, sample),
                  request_id(operations_at(load->operations, sample->thread, sample->time_ns)),
                  value_text(interner_text(&load->types, sample->label)), value_number(sample->weight),
                  value_text(heap));
}

static bool wants_exception(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_EXCEPTION_THROWN;
}

static void add_exception(void *context, const struct event *event)
{
    struct load *load = context;
    struct buffer *type = &load->text, *message = &load->more_text;
    type->size = message->size = 0;
    payload_text(event, "ExceptionType", type);
    payload_text(event, "ExceptionMessage", message);
    struct sample sample = sample_of(load, event);
    SQL_STORE_ADD(load->store, SQL_EXCEPTIONS, OCCURRENCE(load, &sample),
                  request_id(operations_at(load->operations, event->thread, event->time_ns)),
                  value_text(buffer_text(type)), value_text(load->options->redact ? REDACTED : buffer_text(message)));
}

static struct value part(const struct load *load, enum time_part which, int64_t ns)
{
    return operations_measure(load->operations, which) ? value_ms(ns) : value_none();
}

// A statement with its literals, or a URL with its query string. It lasts until `load->text` changes.
static struct value detail(struct load *load, const struct operation *operation)
{
    if (!operation->detail || !load->options->redact)
        return value_text(operation->detail);
    if (operation->kind == OPERATION_COMMAND)
        return value_text(operation->name);
    load->text.size = 0;
    redaction_put_url(&load->text, operation->detail);
    return value_text(buffer_text(&load->text));
}

#define OPERATION(operation)                                                                         \
    value_unsigned((operation)->id), value_ms((operation)->start_ns), value_ms((operation)->end_ns), \
        value_ms(operation_duration_ns(operation)), value_text(operation_trace_id(operation)),       \
        value_bool((operation)->failed), value_bool((operation)->finished)

static void add_operation(void *context, const struct operation *operation)
{
    struct load *load = context;
    const int64_t *ns = operation->parts_ns;
    struct value root = operation->parent ? request_id(operation) : value_none();
    if (operation->kind == OPERATION_COMMAND) {
        SQL_STORE_ADD(load->store, SQL_COMMANDS, OPERATION(operation), root, value_text(operation->name),
                      detail(load, operation), value_text(operation->source), value_if_said(operation->database),
                      stack_id(load, operation->stack));
        return;
    }
    // `requests` lacks the last three columns.
    SQL_STORE_ADD(
        load->store, operation->kind == OPERATION_REQUEST ? SQL_REQUESTS : SQL_ACTIVITIES, OPERATION(operation),
        value_text(operation->name), detail(load, operation), integer_unless_zero(operation->status),
        part(load, PART_CPU, ns[PART_CPU]), part(load, PART_GC, ns[PART_GC]), part(load, PART_LOCK, ns[PART_LOCK]),
        part(load, PART_DATABASE, ns[PART_DATABASE]), part(load, PART_CPU, operation_other_wait_ns(operation)),
        part(load, PART_CALL, ns[PART_CALL]), value_unsigned(operation->commands), root,
        integer_unless_zero(operation->parent ? operation->parent->id : 0),
        value_text(operation_kind_name(operation->kind)));
}

static void add_pause(struct load *load, uint32_t number, int64_t start_ns, int64_t pause_ns)
{
    if (pause_ns)
        SQL_STORE_ADD(load->store, SQL_PAUSES, value_unsigned(number), value_ms(start_ns),
                      value_ms(start_ns + pause_ns));
}

static void add_collections(struct load *load)
{
    array_each (gc, &load->collections->all) {
        SQL_STORE_ADD(load->store, SQL_COLLECTIONS, value_unsigned(gc->number), value_ms(gc->start_ns),
                      value_unsigned(gc->generation), value_text(collection_reason(gc)),
                      value_text(collection_kind_name(gc)), value_ms(gc->pause_start_ns), value_ms(gc->pause_ns),
                      value_ms(gc->duration_ns),
                      gc->has_before ? value_unsigned(generations_total(gc->before)) : value_none(),
                      value_unsigned(generations_total(gc->after)), value_unsigned(gc->promoted));
        add_pause(load, gc->number, gc->pause_start_ns, gc->pause_ns - gc->final_pause_ns);
        add_pause(load, gc->number, gc->final_pause_start_ns, gc->final_pause_ns);
    }
}

static void add_stacks_and_frames(struct load *load)
{
    SCOPED(profile) struct profile names = {0};
    AUTO(namer) struct namer *namer = namer_create(load->trace, load->options->raw_names, &names);
    for (uint32_t id = 1; id < load->is_stack_used.count; id++) {
        uint32_t stack = load->is_stack_used.items[id] ? namer_stack(namer, id) : 0;
        for (uint32_t depth = 0; stack; depth++) {
            struct stack_node node = stack_table_node(&names.stacks, stack);
            SQL_STORE_ADD(load->store, SQL_STACKS, value_unsigned(id), value_unsigned(depth),
                          value_unsigned(node.frame));
            stack = node.caller;
        }
    }
    for (uint32_t id = 1; id < method_table_limit(&names.methods); id++) {
        struct method method = method_table_get(&names.methods, id);
        load->text.size = 0;
        profile_put_name(&names, id, false, &load->text);
        SQL_STORE_ADD(load->store, SQL_FRAMES, value_unsigned(id), value_text(buffer_text(&load->text)),
                      value_if_said(method.module), value_bool(method_is_users(method)));
    }
}

static bool wants_between(const struct sql_store *store, enum sql_table_id first, enum sql_table_id last)
{
    while (first <= last && !sql_store_wants(store, first))
        first++;
    return first <= last;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct sql_store *store = options->store;
    struct load *load = NEW(struct load);
    *load = (struct load){trace, options, store};
    // A stack's id must not depend on the query, so all are numbered as they come, whichever tables it names.
    bool has_stacks = wants_between(store, SQL_EVENTS, SQL_FRAMES) || sql_store_wants(store, SQL_COMMANDS);
    if (has_stacks)
        trace_listen(trace, &(struct listener){load, wants_any, number_stack, .any_process = true});
    if (has_stacks || wants_between(store, SQL_REQUESTS, SQL_COMMANDS)) {
        load->operations = operations_listen(trace, (struct operation_sink){load, add_operation});
        operations_follow_threads(load->operations);
        operations_charge_cpu(load->operations);
        cpu_samples_listen_to_ours(trace, (struct sample_sink){load, add_sample});
    }
    if (sql_store_wants(store, SQL_SAMPLES))
        thread_samples_listen(trace, (struct sample_sink){load, add_sample});
    if (sql_store_wants(store, SQL_EVENTS))
        trace_listen(
            trace, &(struct listener){load, wants_any, add_event, .ordered = !store->counts_all, .any_process = true});
    if (sql_store_wants(store, SQL_ALLOCATIONS))
        allocations_listen(trace, (struct sample_sink){load, add_allocation, &load->types});
    if (sql_store_wants(store, SQL_EXCEPTIONS))
        trace_listen(trace, &(struct listener){load, wants_exception, add_exception});
    if (wants_between(store, SQL_COLLECTIONS, SQL_PAUSES))
        load->collections = collections_listen(trace);
    return load;
}

static struct report *finish(void *state)
{
    struct load *load = state;
    if (load->operations)
        operations_finish(load->operations);
    if (load->collections)
        add_collections(load);
    if (wants_between(load->store, SQL_STACKS, SQL_FRAMES))
        add_stacks_and_frames(load);
    return report_create("query", NULL);
}

static void destroy(void *state)
{
    struct load *load = state;
    array_deinit(&load->is_stack_used);
    interner_deinit(&load->types);
    buffer_deinit(&load->text);
    buffer_deinit(&load->more_text);
    free(load);
}

const struct view sql_load_view = {"query", NULL, 0, start, finish, .destroy = destroy};
