#include "base/text.h"
#include "sos/command.h"

enum { INDENT = 5, USUAL_THREADS = 4 };

struct parallelstacks_args {
    bool all_threads, with_runtime;
};

struct stack {
    uint32_t thread;
    const char **names; // the outermost first
    size_t depth;
};

struct tree {
    struct shell *shell;
    bool all_threads;
};

// Stacks that lie together, and agree up to some depth.
struct group {
    const struct stack *stacks;
    size_t count;
};

struct groups {
    struct group *items;
    size_t count, capacity;
};

static const char *name_at(const struct stack *stack, size_t depth)
{
    return depth < stack->depth ? stack->names[depth] : "";
}

static int compare_stacks(const void *left, const void *right)
{
    const struct stack *a = left, *b = right;
    int order = 0;
    for (size_t depth = 0; !order && depth < MAX_OF(a->depth, b->depth); depth++)
        order = strcmp(name_at(a, depth), name_at(b, depth));
    return order ? order : COMPARE(a->thread, b->thread);
}

// The largest last, where the eye is when the output has ended.
static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->count != b->count ? COMPARE(a->count, b->count) : COMPARE(a->stacks->thread, b->stacks->thread);
}

static struct groups split(struct group group, size_t depth)
{
    struct groups parts = {0};
    for (const struct stack *stack = group.stacks; stack < group.stacks + group.count; stack++) {
        if (!parts.count || strcmp(name_at(stack, depth), name_at(stack - 1, depth)) != 0)
            array_push(&parts)->stacks = stack;
        parts.items[parts.count - 1].count++;
    }
    array_sort(&parts, compare_groups);
    return parts;
}

static void print_threads(const struct tree *tree, struct group group, int indent)
{
    SCOPED(buffer) struct buffer ids = {0};
    size_t shown = tree->all_threads ? group.count : MIN_OF(group.count, USUAL_THREADS);
    for (size_t i = 0; i < shown; i++)
        buffer_printf(&ids, "%s%" PRIx32, i ? "," : "", group.stacks[i].thread);
    session_print(tree->shell, "%*s ~~~~ %s%s", indent, "", buffer_text(&ids), shown < group.count ? "..." : "");
}

// The leaves come first, and each fork is indented.
static void print_group(const struct tree *tree, struct group group, size_t from, int indent)
{
    const struct stack *first = group.stacks, *last = first + group.count - 1;
    size_t shared = from;
    while (shared < first->depth && strcmp(first->names[shared], name_at(last, shared)) == 0)
        shared++;
    if (shared == last->depth) {
        print_threads(tree, group, indent);
    } else {
        AUTO_ARRAY struct groups parts = split(group, shared);
        array_each (part, &parts)
            print_group(tree, *part, shared, indent + INDENT);
    }
    while (shared-- > from)
        session_print(tree->shell, "%*zu %s", indent + INDENT, group.count, first->names[shared]);
}

static struct stack read_stack(const struct process_thread *thread, bool with_runtime, struct arena *arena)
{
    struct stack stack = {thread->os_id, ARENA_NEW(arena, const char *, thread->frame_count + 1)};
    for (size_t i = thread->frame_count; i-- > 0;) {
        const struct stack_frame *frame = &thread->frames[i];
        // Before .NET 10, only a frame of the runtime's tells that a thread is in Monitor.Enter or Thread.Sleep.
        bool is_repeated =
            frame->runtime_frame && stack.depth && text_equal(stack.names[stack.depth - 1], frame->raw_name);
        if (frame->runtime_frame && with_runtime)
            stack.names[stack.depth++] = arena_printf(arena, "[%s] %s", frame->runtime_frame_name, frame->raw_name);
        else if (*frame->raw_name && !is_repeated)
            stack.names[stack.depth++] = frame->raw_name;
    }
    return stack;
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct parallelstacks_args *args = arguments;
    TRY(session_read(shell, STATE_THREADS));
    SCOPED(arena) struct arena arena = {0};
    AUTO_ARRAY ARRAY(struct stack) stacks = {0};
    array_each (thread, &shell->state->threads) {
        struct stack stack = read_stack(thread, args->with_runtime, &arena);
        if (stack.depth)
            *array_push(&stacks) = stack;
    }
    array_sort(&stacks, compare_stacks);
    AUTO_ARRAY struct groups roots =
        stacks.count ? split((struct group){stacks.items, stacks.count}, 0) : (struct groups){0};
    array_each (root, &roots) {
        session_print(shell, "________________________________________________");
        print_group(&(struct tree){shell, args->all_threads}, *root, 0, 0);
        session_blank(shell);
    }
    session_print(shell, "==> %zu threads with %zu roots", stacks.count, roots.count);
    return NULL;
}

const struct sos_command sos_parallelstacks = {
    .names = "parallelstacks pstacks",
    .summary = "show all managed stacks, merged where they agree",
    .options =
        (const struct sos_option[]){
            {"--allthreads -a", SOS_FLAG, offsetof(struct parallelstacks_args, all_threads), NULL,
             "name every thread of a group, and not only four"},
            {"--runtime -r", SOS_FLAG, offsetof(struct parallelstacks_args, with_runtime), NULL,
             "add the runtime's own frames"},
            {0},
        },
    .details =
        "Each frame has the number of threads that are in it. ~~~~ gives their ids in hex, for: setthread -t 0xID\n",
    .args_size = sizeof(struct parallelstacks_args),
    .run = run,
};
