// clrstack and dumpstackobjects: a thread's frames, and the objects that they mention.
#include "inspect/frames.h"
#include "inspect/heap.h"
#include "sos/command.h"
#include "sos/frames.h"

struct clrstack_args {
    bool all_threads, arguments, locals, variables, registers, full, no_lines;
    struct sos_number count;
};

static void print_frame(struct shell *shell, const struct clrstack_args *args, const struct stack_frame *frame,
                        bool has_called)
{
    SCOPED(buffer) struct buffer site = {0};
    if (frame->runtime_frame) {
        session_print(shell, POINTER_UPPER " " POINTER " [%s: " POINTER "] %s", frame->runtime_frame,
                      frame->instruction_pointer, frame->runtime_frame_name, frame->runtime_frame, frame->raw_name);
        return;
    }
    uint64_t offset;
    if (!args->full)
        buffer_puts(&site, *frame->raw_name ? frame->raw_name : "<unknown>");
    else if (frames_put_full_name(shell, frame, &site, &offset))
        buffer_printf(&site, " + %" PRIu64, offset);
    if (!args->no_lines)
        frames_put_source(shell, frame, has_called, &site);
    session_print(shell, POINTER_UPPER " " POINTER_UPPER " %s", frame->stack_pointer, frame->instruction_pointer,
                  buffer_text(&site));
}

static void print_variables(struct shell *shell, const char *title, const struct frame_variable *variables,
                            size_t count)
{
    if (count)
        session_print(shell, "    %s:", title);
    SCOPED(buffer) struct buffer line = {0};
    for (const struct frame_variable *variable = variables; variable < variables + count; variable++, line.size = 0) {
        bool has_name = *variable->name;
        buffer_printf(&line, "%s%s", variable->name, !has_name ? "" : variable->is_known ? " (" : " = ");
        if (!variable->is_known)
            buffer_puts(&line, "<no data>");
        else if (variable->address)
            buffer_printf(&line, "0x" POINTER_UPPER, variable->address);
        else
            buffer_puts(&line, "<CLR reg>");
        if (variable->is_known && variable->size > sizeof variable->bits)
            buffer_printf(&line, "%s = <a struct of %" PRIu64 " bytes>", has_name ? ")" : "", variable->size);
        else if (variable->is_known)
            buffer_printf(&line, "%s = 0x" POINTER, has_name ? ")" : "", variable->bits);
        session_print(shell, "        %s", buffer_text(&line));
    }
}

static void print_registers(struct shell *shell, const struct frame_contents *contents)
{
    static const uint8_t order[FRAME_REGISTER_COUNT] = {4, 5, 16, 0, 3, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    enum { PER_LINE = 3 };
    SCOPED(buffer) struct buffer line = {0};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        buffer_printf(&line, " %3s=" POINTER, frame_register_names[order[i]], contents->registers[order[i]]);
        if ((i + 1) % PER_LINE == 0 || i + 1 == COUNT_OF(order)) {
            session_print(shell, "   %s", buffer_text(&line));
            line.size = 0;
        }
    }
}

static void print_stack(struct shell *shell, const struct clrstack_args *args, const struct process_thread *thread)
{
    bool arguments = args->arguments || args->variables, locals = args->locals || args->variables;
    size_t count = MIN_OF(thread->frame_count, args->count.value ? args->count.value : SIZE_MAX);
    SCOPED(arena) struct arena arena = {0};
    const struct frame_contents *contents =
        arguments || locals || args->registers ? clr_read_frames(shell->clr, thread, count, arguments || locals, &arena)
                                               : NULL;
    session_print(shell, "        Child SP               IP Call Site");
    for (size_t i = 0; i < count && session_goes_on(shell); i++) {
        print_frame(shell, args, &thread->frames[i], i > 0);
        if (arguments)
            print_variables(shell, "PARAMETERS", contents[i].arguments, contents[i].argument_count);
        if (locals)
            print_variables(shell, "LOCALS", contents[i].locals, contents[i].local_count);
        if ((arguments || locals) && !thread->frames[i].runtime_frame)
            session_blank(shell);
        if (args->registers)
            print_registers(shell, &contents[i]);
    }
}

// Prints its heading.
static struct error *need_managed_thread(struct shell *shell)
{
    const struct process_thread *thread = session_thread(shell);
    session_print(shell, "OS Thread Id: 0x%" PRIx32 " (%zu)", thread->os_id, shell->thread);
    if (thread->address)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "thread %zu has never run managed code", shell->thread),
                      "choose one of clrthreads with setthread, or see them all with: clrstack -all");
}

static struct error *run_clrstack(struct shell *shell, const void *arguments)
{
    const struct clrstack_args *args = arguments;
    TRY(session_read(shell, STATE_THREADS));
    if (!args->all_threads) {
        TRY(need_managed_thread(shell));
        print_stack(shell, args, session_thread(shell));
        return NULL;
    }
    AUTO_ARRAY struct thread_list managed = session_managed_threads(shell);
    array_each (thread, &managed) {
        if (session_is_in_dump(*thread) && session_goes_on(shell)) {
            session_print(shell, "OS Thread Id: 0x%" PRIx32, (*thread)->os_id);
            print_stack(shell, args, *thread);
        }
    }
    return NULL;
}

#define FIELD(name) offsetof(struct clrstack_args, name)

const struct sos_command sos_clrstack = {
    .names = "clrstack",
    .summary = "show the current thread's managed stack",
    .options =
        (const struct sos_option[]){
            {"-all", SOS_FLAG, FIELD(all_threads), NULL, "every managed thread's"},
            {"-p", SOS_FLAG, FIELD(arguments), NULL, "add arguments"},
            {"-l", SOS_FLAG, FIELD(locals), NULL, "add local variables"},
            {"-a", SOS_FLAG, FIELD(variables), NULL, "add both"},
            {"-r", SOS_FLAG, FIELD(registers), NULL, "add registers"},
            {"-f", SOS_FLAG, FIELD(full), NULL, "add assemblies, and offsets in the code"},
            {"-n", SOS_FLAG, FIELD(no_lines), NULL, "leave out source lines"},
            {"-c", SOS_NUMBER, FIELD(count), "N", "only so many frames"},
            {"-i", SOS_REFUSED, .help = "-a shows the same values, without the names of locals"},
            {"-gc", SOS_REFUSED, .help = "dso lists the objects on a stack"},
            {0},
        },
    .details = "Source lines come from the .pdb beside an assembly, or inside it. Optimised code keeps few variables: "
               "try dso.\n",
    .args_size = sizeof(struct clrstack_args),
    .run = run_clrstack,
};

static void print_if_object(struct shell *shell, const struct clr_heap *heap, const char *name, uint64_t slot,
                            uint64_t address)
{
    struct clr_object object;
    if (address % sizeof address || !clr_segment_of(heap, address) || !clr_object_at(shell->clr, address, &object) ||
        object.type->is_free)
        return;
    if (name)
        session_print(shell, "%16s %16.12" PRIx64 " %s", name, address, object.type->name);
    else
        session_print(shell, "%16.12" PRIx64 " %16.12" PRIx64 " %s", slot, address, object.type->name);
}

static struct error *run_dumpstackobjects(struct shell *shell, const void *arguments)
{
    enum { OUTERMOST_FRAME_BYTES = 4096, FAR_BYTES = 1 << 20 };
    (void)arguments;
    const struct clr_heap *heap;
    TRY(clr_heap(shell->clr, &heap));
    TRY(session_read(shell, STATE_THREADS));
    TRY(need_managed_thread(shell));
    const struct process_thread *thread = session_thread(shell);
    session_print(shell, "%16s %16s Name", "SP/REG", "Object");
    SCOPED(arena) struct arena arena = {0};
    const struct frame_contents *top = clr_read_frames(shell->clr, thread, 1, false, &arena);
    for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
        print_if_object(shell, heap, frame_register_names[i], 0, top->registers[i]);

    // A thread that crashed is on the stack for signals, far from its frames.
    uint64_t slot = thread->stack_pointer, word;
    for (size_t i = 0; i < thread->frame_count; i++) {
        uint64_t start = thread->frames[i].stack_pointer, end = start + OUTERMOST_FRAME_BYTES;
        if (slot > end + FAR_BYTES || slot + FAR_BYTES < start)
            slot = start;
        for (slot -= slot % sizeof word;
             slot < end && session_goes_on(shell) && clr_read(shell->clr, slot, &word, sizeof word);
             slot += sizeof word)
            print_if_object(shell, heap, NULL, slot, word);
    }
    return NULL;
}

const struct sos_command sos_dumpstackobjects = {
    .names = "dumpstackobjects dso",
    .summary = "list the objects that the current thread's stack mentions",
    .details = "Some are leftovers of calls that have returned.\n",
    .run = run_dumpstackobjects,
};
