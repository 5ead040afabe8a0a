#include "base/text.h"
#include "base/units.h"
#include "inspect/graph.h"
#include "sos/command.h"
#include "sos/frames.h"

struct gcroot_args {
    struct sos_number address, limit;
    bool no_stacks, all, fields;
};

struct search {
    struct shell *shell;
    const struct gcroot_args *args;
    struct map dependents; // the values of dependent handles
    bool shows_statics;
    const struct clr_root *last;
    int64_t found;
};

static bool is_local(const struct clr_root *root)
{
    return root->kind == ROOT_LOCAL || root->kind == ROOT_PINNING_LOCAL;
}

static bool is_static(const struct clr_root *root)
{
    return root->kind == ROOT_STATIC || root->kind == ROOT_THREAD_STATIC;
}

static const char *heading_of(const struct clr_root *root)
{
    return root->handle ? "HandleTable:" : root->kind == ROOT_FINALIZER ? "Finalizer Queue:" : "Static Variables:";
}

static void print_handle(struct shell *shell, const struct clr_handle *handle)
{
    static const char *const names[] = {
        [HANDLE_STRONG] = "strong",       [HANDLE_PINNED] = "pinned",
        [HANDLE_DEPENDENT] = "dependent", [HANDLE_ASYNC_PINNED] = "async pinned",
        [HANDLE_SIZED_REF] = "sized ref",
    };
    const char *name = (size_t)handle->kind < COUNT_OF(names) ? names[handle->kind] : NULL;
    if (handle->kind == HANDLE_REF_COUNTED)
        session_print(shell, "    " POINTER " (ref counted handle RefCount: %s)", handle->address,
                      format_count(handle->reference_count).text);
    else
        session_print(shell, "    " POINTER " (%s handle)", handle->address, name ? name : "other");
}

static const struct stack_frame *frame_of(const struct shell *shell, const struct clr_root *root)
{
    const struct process_thread *thread = session_thread_by_id(shell, root->thread);
    for (size_t i = 0; thread && i < thread->frame_count; i++) {
        const struct stack_frame *frame = &thread->frames[i];
        if (frame->runtime_frame == root->runtime_frame &&
            (root->runtime_frame || frame->stack_pointer == root->stack_pointer))
            return frame;
    }
    return NULL;
}

static void print_frame(struct shell *shell, const struct clr_root *root)
{
    const struct stack_frame *frame = frame_of(shell, root);
    SCOPED(buffer) struct buffer line = {0};
    buffer_printf(&line, "    %" PRIx64, root->runtime_frame ? root->runtime_frame : root->stack_pointer);
    uint64_t instruction = frame ? frame->instruction_pointer : root->instruction_pointer;
    if (instruction)
        buffer_printf(&line, " %" PRIx64, instruction);
    if (frame && frame->runtime_frame)
        buffer_printf(&line, " [%s] ", frame->runtime_frame_name);
    if (frame && frame->method_desc) {
        buffer_printf(&line, frame->runtime_frame ? " (%s)" : " %s", frame->raw_name);
        frames_put_source(shell, frame, true, &line);
    }
    session_print(shell, "%s", buffer_text(&line));
}

static void print_local(struct shell *shell, const struct clr_root *root, const struct clr_root *last)
{
    bool is_same_thread = last && is_local(last) && last->thread == root->thread;
    if (!is_same_thread)
        session_print(shell, "Thread %" PRIx32 ":", root->thread);
    if (!is_same_thread || last->stack_pointer != root->stack_pointer || last->runtime_frame != root->runtime_frame)
        print_frame(shell, root);
    SCOPED(buffer) struct buffer place = {0};
    int64_t offset = root->register_offset;
    buffer_puts(&place, *root->register_name || !offset ? root->register_name : "???");
    if (offset)
        buffer_printf(&place, "%c%" PRIx64, offset < 0 ? '-' : '+', (uint64_t)imaxabs(offset));
    if (place.size)
        buffer_put_char(&place, ':');
    if (root->slot)
        buffer_printf(&place, " " POINTER, root->slot);
    session_print(shell, "        %s", buffer_text(&place));
}

static void print_root(struct shell *shell, const struct clr_root *root, const struct clr_root *last)
{
    if (is_local(root)) {
        print_local(shell, root, last);
        return;
    }
    if (!last || is_local(last) || !text_equal(heading_of(last), heading_of(root)))
        session_print(shell, "%s", heading_of(root));
    if (root->handle)
        print_handle(shell, root->handle);
    else if (root->kind == ROOT_FINALIZER)
        session_print(shell, "    " POINTER " (finalizer root)", root->slot);
    else if (root->thread)
        session_print(shell, "    " POINTER " (%s of thread %" PRIx32 ")", root->slot,
                      *root->field ? root->field : "statics", root->thread);
    else
        session_print(shell, "    " POINTER " (%s)", root->slot, *root->field ? root->field : "statics");
}

static bool holds_statics(struct shell *shell, uint64_t address)
{
    struct clr_object object;
    return clr_object_at(shell->clr, address, &object) && text_equal(object.type->name, "System.Object[]");
}

// Where SOS names a static by the type of its value, this names it by the class that declares it.
static void put_remark(const struct search *search, const struct clr_path *path, size_t step, struct buffer *out)
{
    uint64_t from = path->objects[step - 1], to = path->objects[step];
    bool may_be_dependent = map_get(&search->dependents, to),
         may_be_static = step <= 2 && holds_statics(search->shell, from);
    if (!may_be_dependent && !may_be_static && !search->args->fields)
        return;
    SCOPED(buffer) struct buffer name = {0};
    if (!clr_put_reference_name(search->shell->clr, from, to, &name))
        buffer_puts(out, may_be_dependent ? "(dependent handle)" : "");
    else if (text_starts_with(buffer_text(&name), "static "))
        buffer_printf(out, "(static variable: %s)", name.data + strlen("static "));
    else if (search->args->fields)
        buffer_printf(out, "(%s)", name.data);
}

static bool visit(void *context, const struct clr_path *path)
{
    struct search *search = context;
    struct shell *shell = search->shell;
    if (is_static(path->root) ? !search->shows_statics : is_local(path->root) && search->args->no_stacks)
        return true;
    print_root(shell, path->root, search->last);
    search->last = path->root;
    SCOPED(buffer) struct buffer remark = {0};
    for (size_t step = 0; step < path->count && session_goes_on(shell); step++) {
        struct clr_object object;
        remark.size = 0;
        if (step)
            put_remark(search, path, step, &remark);
        session_print(shell, "          -> %-16.12" PRIx64 " %s %s", path->objects[step],
                      clr_object_at(shell->clr, path->objects[step], &object) ? object.type->name : "",
                      buffer_text(&remark));
    }
    session_blank(shell);
    return ++search->found != (int64_t)search->args->limit.value && session_goes_on(shell);
}

static struct error *search_roots(struct search *search)
{
    struct shell *shell = search->shell;
    const struct clr_handle *handles;
    size_t count;
    struct clr_object object;
    const struct clr_heap *heap;
    TRY(clr_heap(shell->clr, &heap));
    TRY(session_object(shell, search->args->address.value, &object));
    TRY(session_read(shell, STATE_THREADS));
    TRY(clr_handles(shell->clr, &handles, &count));
    for (size_t i = 0; i < count; i++)
        *map_at(&search->dependents, handles[i].dependent) = true;
    TRY(clr_paths_to(shell->clr, object.address, visit, search));
    if (search->found || search->shows_statics)
        return NULL;
    search->shows_statics = true; // for a static whose array the runtime does not list
    return clr_paths_to(shell->clr, object.address, visit, search);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct gcroot_args *args = arguments;
    if (args->limit.is_given && !args->limit.value)
        return error_create(ERROR_INPUT, "-limit must be at least 1");
    struct search search = {shell, args, .shows_statics = args->all};
    struct error *err = search_roots(&search);
    map_deinit(&search.dependents);
    if (!err && session_goes_on(shell))
        session_print(shell, "Found %s unique roots.", format_count(search.found).text);
    return err;
}

#define FIELD(name) offsetof(struct gcroot_args, name)

const struct sos_command sos_gcroot = {
    .names = "gcroot",
    .summary = "show what keeps an object alive: a shortest path from each root",
    .options =
        (const struct sos_option[]){
            {"ADDRESS", SOS_ADDRESS, FIELD(address)},
            {"-nostacks", SOS_FLAG, FIELD(no_stacks), NULL, "leave out the threads' stacks"},
            {"-limit", SOS_NUMBER, FIELD(limit), "N", "stop after this many roots"},
            {"-all", SOS_FLAG, FIELD(all), NULL, "add a path from each static field, and not only from the nearest"},
            {"-fields", SOS_FLAG, FIELD(fields), NULL, "name the field by which each object is held"},
            {"-gcgen", SOS_REFUSED,
             .help = "it needs a debugger that has stopped the process in a collection; leave it out"},
            {0},
        },
    .details = "An object without roots is garbage that has not been collected yet.\n",
    .args_size = sizeof(struct gcroot_args),
    .run = run,
};
