// Async methods that have not finished. Each is a box on the heap: a task with the method's state machine inside. What
// is to run when a task finishes is its continuation, which leads to the box of whoever awaits it.
#include "base/text.h"
#include "inspect/names.h"
#include "inspect/state.h"
#include "inspect/walk.h"

#define TASK_TYPE "System.Threading.Tasks.Task"
#define BOX_TYPE "System.Runtime.CompilerServices.AsyncTaskMethodBuilder<"

enum { WRAPPER_LIMIT = 8, STEP_LIMIT = 1 << 24 };

struct task_node {
    struct async_step step;
    size_t first_awaiter, awaiter_count; // in `awaiters`
    size_t last_chain;                   // the number of the last chain that it is in, or 0
    bool is_awaiting;                    // it is the continuation of another
};

struct task_graph {
    struct clr *clr;
    struct process_state *state;
    struct async_extras extras;
    ARRAY(struct task_node) nodes;
    ARRAY(size_t) awaiters;
    struct map places; // address -> index + 1
    struct map boxes;  // method table -> 1 + whether it is a box's
    struct map tasks;  // likewise
};

static void task_graph_deinit(struct task_graph *graph)
{
    array_deinit(&graph->nodes);
    array_deinit(&graph->awaiters);
    map_deinit(&graph->places);
    map_deinit(&graph->boxes);
    map_deinit(&graph->tasks);
}

static bool is_box(struct task_graph *graph, const struct clr_type *type)
{
    uint64_t *known = map_at(&graph->boxes, type->method_table);
    if (!*known)
        *known = 1 + (!type->is_array && text_starts_with(type->name, BOX_TYPE) &&
                      strstr(type->name, "AsyncStateMachineBox<") && clr_find_field(graph->clr, type, "StateMachine"));
    return *known > 1;
}

static bool is_task(struct task_graph *graph, const struct clr_type *type)
{
    uint64_t *known = map_at(&graph->tasks, type->method_table);
    if (!*known)
        *known = 1 + clr_type_is(graph->clr, type, TASK_TYPE);
    return *known > 1;
}

// The first object that a struct refers to, or 0.
static uint64_t first_reference(struct clr *clr, const struct clr_type *type, uint64_t data, int depth)
{
    size_t count = 0;
    const struct clr_field *fields = type && depth < WRAPPER_LIMIT ? clr_fields(clr, type, &count) : NULL;
    uint64_t found = 0;
    for (size_t i = 0; i < count && !found; i++)
        if (!fields[i].is_static && fields[i].element == ELEMENT_CLASS)
            found = clr_read_word(clr, data + fields[i].offset);
        else if (!fields[i].is_static && fields[i].element == ELEMENT_STRUCT)
            found = first_reference(clr, clr_type_at(clr, fields[i].type), data + fields[i].offset, depth + 1);
    return found;
}

// The compiler has a field <>u__N for each type of awaiter, and clears it after each await.
static void describe_await(struct task_graph *graph, const struct clr_type *machine, uint64_t data,
                           struct async_step *step)
{
    struct clr *clr = graph->clr;
    size_t count;
    const struct clr_field *fields = clr_fields(clr, machine, &count);
    for (const struct clr_field *field = fields; field < fields + count && !*step->awaited; field++) {
        if (!text_starts_with(field->name, "<>u__"))
            continue;
        const struct clr_type *type = clr_type_at(clr, field->type);
        struct clr_object awaited;
        if (clr_object_at(clr,
                          field->element == ELEMENT_CLASS ? clr_read_word(clr, data + field->offset)
                                                          : first_reference(clr, type, data + field->offset, 0),
                          &awaited)) {
            step->awaited = state_keep(graph->state, awaited.type->name);
            step->awaited_address = awaited.address;
        }
    }
}

// A state machine is a struct, but a class in a debug build.
static void describe_machine(struct task_graph *graph, const struct clr_object *box, struct async_step *step)
{
    struct clr *clr = graph->clr;
    const struct clr_field *field = clr_find_field(clr, box->type, "StateMachine");
    uint64_t data = box->address + OBJECT_DATA + field->offset;
    struct clr_object machine = {.type = clr_type_at(clr, field->type)};
    if (field->element == ELEMENT_CLASS && clr_object_at(clr, clr_read_word(clr, data), &machine))
        data = machine.address + OBJECT_DATA;
    const struct clr_field *state = clr_find_field(clr, machine.type, "<>1__state");
    if (!machine.type || !state)
        return;
    SCOPED(buffer) struct buffer raw = {0};
    SCOPED(arena) struct arena scratch = {0};
    buffer_printf(&raw, "%s.MoveNext()", machine.type->raw_name);
    struct method_table *methods = &graph->state->methods;
    step->method = method_table_get(
        methods, method_table_add(methods, name_split_method(buffer_text(&raw), machine.type->module_path, &scratch)));
    step->type = state_keep(graph->state, machine.type->name);
    if (step->task_flags & TASK_COMPLETED)
        return; // the runtime has cleared the state machine
    step->state = (int32_t)clr_read_value(clr, data + state->offset, ELEMENT_I4);
    describe_await(graph, machine.type, data, step);
}

// The index + 1 of a task's node, or 0 if it is left out for having finished.
static size_t add_task(struct task_graph *graph, const struct clr_object *task)
{
    size_t place = map_get(&graph->places, task->address);
    uint32_t flags = place ? 0 : (uint32_t)clr_field_value(graph->clr, task->address, "m_stateFlags");
    if (place || (flags & TASK_COMPLETED && !graph->extras.completed))
        return place;
    struct async_step step = {task->address,    task->type->method_table, state_keep(graph->state, task->type->name),
                              PLAIN_METHOD(""), .task_flags = flags,      .awaited = ""};
    if (is_box(graph, task->type))
        describe_machine(graph, task, &step);
    array_push(&graph->nodes)->step = step;
    return *map_at(&graph->places, task->address) = graph->nodes.count;
}

static bool add_if_wanted(void *context, const struct clr_object *object)
{
    struct task_graph *graph = context;
    if (graph->extras.plain_tasks ? is_task(graph, object->type) : is_box(graph, object->type))
        add_task(graph, object);
    return true;
}

// A continuation is a task, a list of continuations, or a delegate or wrapper that leads to one.
static void add_awaiters(struct task_graph *graph, uint64_t continuation, int depth)
{
    static const char *const leads[] = {"m_action", "_continuation", "m_continuation",
                                        "_target",  "m_task",        "m_stateMachine"};
    struct clr *clr = graph->clr;
    struct clr_object object, items;
    if (depth > WRAPPER_LIMIT || !clr_object_at(clr, continuation, &object))
        return;
    if (is_task(graph, object.type)) {
        size_t place = add_task(graph, &object);
        if (place) {
            *array_push(&graph->awaiters) = place - 1;
            graph->nodes.items[place - 1].is_awaiting = true;
        }
    } else if (!depth && text_equal(object.type->name, "System.Collections.Generic.List<System.Object>") &&
               clr_object_at(clr, clr_field_value(clr, continuation, "_items"), &items)) {
        for (uint64_t i = 0; i < items.length && i < STEP_LIMIT; i++)
            add_awaiters(graph, clr_read_word(clr, items.address + ARRAY_DATA + 8 * i), depth + 1);
    } else {
        uint64_t next = 0;
        for (size_t i = 0; i < COUNT_OF(leads) && !next; i++)
            next = clr_field_value(clr, continuation, leads[i]);
        add_awaiters(graph, next, depth + 1);
    }
}

// Returns how many steps it has.
static size_t add_chain(struct task_graph *graph, size_t first)
{
    struct pending {
        size_t node;
        uint32_t depth;
    };
    AUTO_ARRAY ARRAY(struct pending) stack = {0};
    AUTO_ARRAY ARRAY(struct async_step) steps = {0};
    size_t number = graph->state->chains.count + 1;
    for (*array_push(&stack) = (struct pending){first}; stack.count;) {
        struct pending pending = stack.items[--stack.count];
        struct task_node *node = &graph->nodes.items[pending.node];
        if (node->last_chain == number)
            continue;
        node->last_chain = number;
        node->step.depth = pending.depth;
        *array_push(&steps) = node->step;
        for (size_t i = node->awaiter_count; i--;)
            *array_push(&stack) = (struct pending){graph->awaiters.items[node->first_awaiter + i], pending.depth + 1};
    }
    *array_push(&graph->state->chains) = (struct async_chain){
        arena_copy(&graph->state->arena, steps.items, steps.count * sizeof *steps.items), steps.count};
    return steps.count;
}

struct error *clr_read_async(struct clr *clr, struct async_extras extras, struct process_state *state)
{
    SCOPED(task_graph) struct task_graph graph = {clr, state, extras};
    TRY(clr_walk(clr, NULL, add_if_wanted, &graph));
    for (size_t i = 0; i < graph.nodes.count; i++) {
        size_t first = graph.awaiters.count;
        add_awaiters(&graph, clr_field_value(clr, graph.nodes.items[i].step.address, "m_continuationObject"), 0);
        graph.nodes.items[i].first_awaiter = first;
        graph.nodes.items[i].awaiter_count = graph.awaiters.count - first;
    }
    // What is left after the first round awaits itself, by way of others.
    state->chains.count = 0;
    size_t steps = 0;
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; i < graph.nodes.count && steps < STEP_LIMIT; i++)
            if (round ? !graph.nodes.items[i].last_chain : !graph.nodes.items[i].is_awaiting)
                steps += add_chain(&graph, i);
    if (steps >= STEP_LIMIT)
        clr_notice(clr, "too-many-awaits", "only the first %zu chains of awaits are listed", state->chains.count);
    return NULL;
}
