#include "base/interner.h"
#include "sos/command.h"
#include "sos/fields.h"

enum { INDENT = 2, DEEPEST_INDENT = 100, FIELDS_INDENT = 4 };

struct dumpasync_args {
    struct sos_number address, method_table;
    const char *type;
    bool fields, stats, coalesce;
    struct async_extras extras;
};

// Equal things, in the order in which they were first seen.
struct bunch {
    const void *first;
    size_t count, order;
};

struct bunches {
    struct interner keys;
    struct map counted; // addresses
    ARRAY(struct bunch) all;
};

static void bunches_deinit(struct bunches *bunches)
{
    interner_deinit(&bunches->keys);
    map_deinit(&bunches->counted);
    array_deinit(&bunches->all);
}

static void bunches_add(struct bunches *bunches, const void *key, size_t size, const void *item)
{
    size_t place = interner_add(&bunches->keys, key, size) - 1;
    struct bunch *bunch = array_at(&bunches->all, place);
    *bunch = (struct bunch){bunch->first ? bunch->first : item, bunch->count + 1, place};
}

static int compare_bunches(const void *left, const void *right)
{
    const struct bunch *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->order, b->order);
}

static bool matches(const struct dumpasync_args *args, const struct async_step *step)
{
    return (!args->address.is_given || args->address.value == step->address) &&
           (!args->method_table.is_given || args->method_table.value == step->method_table) &&
           (!args->type || strstr(step->type, args->type));
}

static bool is_method(const struct async_step *step)
{
    return *step->method.name;
}

// A state machine is a struct in its box, or in a debug build an object that the box refers to.
static void print_fields(struct shell *shell, const struct async_step *step, int indent)
{
    struct fields_place place = {clr_type_at(shell->clr, step->method_table), step->address + OBJECT_DATA, true};
    const struct clr_field *machine = is_method(step) ? clr_find_field(shell->clr, place.type, "StateMachine") : NULL;
    struct clr_object object;
    if (machine && machine->element == ELEMENT_STRUCT)
        place = (struct fields_place){clr_type_at(shell->clr, machine->type), place.data + machine->offset};
    else if (machine && clr_object_at(shell->clr, clr_read_word(shell->clr, place.data + machine->offset), &object))
        place = (struct fields_place){object.type, object.address + OBJECT_DATA, true};
    if (place.type)
        fields_print(shell, place, indent, false);
}

// `count` is 0 for a chain by itself, which then shows its addresses.
static void print_step(struct shell *shell, const struct dumpasync_args *args, const struct async_step *step,
                       uint32_t depth, size_t count)
{
    SCOPED(buffer) struct buffer start = {0};
    int indent = INDENT * (int)MIN_OF(depth, DEEPEST_INDENT);
    if (count)
        buffer_printf(&start, "[%zu] " POINTER, count, step->method_table);
    else
        buffer_printf(&start, POINTER " " POINTER, step->address, step->method_table);
    if (step->task_flags & TASK_COMPLETED)
        buffer_puts(&start, step->task_flags & TASK_FAULTED    ? " (Faulted)"
                            : step->task_flags & TASK_CANCELED ? " (Canceled)"
                                                               : " (RanToCompletion)");
    else if (is_method(step))
        buffer_printf(&start, " (%" PRId32 ")", step->state);
    else if (!count)
        buffer_puts(&start, " ( )");
    session_print(shell, "%*s%s %s", indent, "", buffer_text(&start), step->type);
    if (args->fields)
        print_fields(shell, step, indent + FIELDS_INDENT);
}

// What the innermost method waits for, as a step before it. Its address is 0 if that is not known.
static struct async_step cause_of(struct shell *shell, const struct async_chain *chain)
{
    struct clr_object object;
    if (!clr_object_at(shell->clr, chain->steps->awaited_address, &object))
        return (struct async_step){0};
    return (struct async_step){object.address, object.type->method_table, object.type->name, PLAIN_METHOD("")};
}

static bool is_wanted(struct shell *shell, const struct dumpasync_args *args, const struct async_chain *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        if (matches(args, &chain->steps[i]))
            return true;
    struct async_step cause = cause_of(shell, chain);
    return cause.address && matches(args, &cause);
}

static void print_chain(struct shell *shell, const struct dumpasync_args *args, const struct async_chain *chain,
                        size_t count)
{
    struct async_step cause = cause_of(shell, chain);
    if (cause.address)
        print_step(shell, args, &cause, 0, count);
    for (size_t i = 0; i < chain->count && session_goes_on(shell); i++)
        print_step(shell, args, &chain->steps[i], chain->steps[i].depth + (cause.address != 0), count);
    session_blank(shell);
}

static void add_shape(struct bunches *shapes, const struct async_chain *chain, uint64_t cause)
{
    SCOPED(buffer) struct buffer key = {0};
    buffer_put_u64(&key, cause);
    for (size_t i = 0; i < chain->count; i++) {
        buffer_put_u64(&key, chain->steps[i].method_table);
        buffer_put_u64(&key, map_pair(chain->steps[i].depth, (uint32_t)chain->steps[i].state));
        buffer_put_u64(&key, chain->steps[i].task_flags & TASK_COMPLETED);
    }
    bunches_add(shapes, key.data, key.size, chain);
}

// A method that awaits several others is in the chain of each.
static void add_methods(struct bunches *methods, const struct dumpasync_args *args, const struct async_chain *chain)
{
    for (const struct async_step *step = chain->steps; step < chain->steps + chain->count; step++)
        if ((is_method(step) || args->extras.plain_tasks) && matches(args, step) &&
            !(*map_at(&methods->counted, step->address))++)
            bunches_add(methods, &step->method_table, sizeof step->method_table, step);
}

static void print_bunches(struct shell *shell, const struct dumpasync_args *args, struct bunches *bunches)
{
    array_sort(&bunches->all, compare_bunches);
    if (args->stats)
        session_print(shell, "%-16s %-8s Type", "MT", "Count");
    array_each (bunch, &bunches->all) {
        if (args->stats) {
            const struct async_step *step = bunch->first;
            session_print(shell, POINTER " %-8zu %s", step->method_table, bunch->count, step->type);
        } else {
            session_print(shell, "STACKS %zu", (size_t)(bunch - bunches->all.items) + 1);
            print_chain(shell, args, bunch->first, bunch->count);
        }
    }
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct dumpasync_args *args = arguments;
    if (args->fields + args->stats + args->coalesce > 1)
        return error_create(ERROR_INPUT, "--fields, --stats and --coalesce exclude each other");
    bool has_extras = args->extras.plain_tasks || args->extras.completed;
    AUTO(process_state) struct process_state *wider = has_extras ? process_state_create() : NULL;
    TRY(wider ? clr_read_async(shell->clr, args->extras, wider) : session_read(shell, STATE_ASYNC));
    const struct process_state *state = wider ? wider : shell->state;
    SCOPED(bunches) struct bunches bunches = {0};
    size_t found = 0;
    array_each (chain, &state->chains) {
        if (!is_wanted(shell, args, chain) || !session_goes_on(shell))
            continue;
        found++;
        if (args->stats) {
            add_methods(&bunches, args, chain);
        } else if (args->coalesce) {
            add_shape(&bunches, chain, cause_of(shell, chain).method_table);
        } else {
            session_print(shell, "STACK %zu", found);
            print_chain(shell, args, chain, 0);
        }
    }
    if (!session_goes_on(shell))
        return NULL;
    if (found)
        print_bunches(shell, args, &bunches);
    else
        messenger_say(&shell->options.messenger, MESSAGE_NOTE, "no async method %s",
                      state->chains.count ? "matches" : "is waiting");
    return NULL;
}

#define FIELD(name) offsetof(struct dumpasync_args, name)

const struct sos_command sos_dumpasync = {
    .names = "dumpasync",
    .summary = "show the async methods that have not finished, and who awaits each",
    .options =
        (const struct sos_option[]){
            {"--coalesce", SOS_FLAG, FIELD(coalesce), NULL, "show equal chains once, with their number"},
            {"--stats -stat", SOS_FLAG, FIELD(stats), NULL, "only count the methods"},
            {"--fields -f", SOS_FLAG, FIELD(fields), NULL, "add each method's arguments and variables"},
            {"--address -addr", SOS_ADDRESS, FIELD(address), "ADDRESS", "only chains with this object"},
            {"--methodtable -mt", SOS_ADDRESS, FIELD(method_table), "MT", "only chains with this method table"},
            {"--type", SOS_TEXT, FIELD(type), "TEXT", "only chains with this in a type's name"},
            {"--tasks -t", SOS_FLAG, FIELD(extras.plain_tasks), NULL, "add the tasks that are no async method's"},
            {"--completed -c", SOS_FLAG, FIELD(extras.completed), NULL, "add those that have finished"},
            {0},
        },
    .details =
        "The innermost await comes first. The number in brackets is the await at which a method stands, from 0.\n",
    .args_size = sizeof(struct dumpasync_args),
    .run = run,
};
