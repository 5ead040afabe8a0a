// threads and clrthreads: the system's view of the threads, and the runtime's.
#include "sos/command.h"

struct threads_args {
    struct sos_number thread;
    bool is_os_id, is_verbose;
};

static struct error *choose(struct shell *shell, const struct threads_args *args)
{
    uint64_t number = args->thread.value;
    const struct process_thread *thread = NULL;
    if (args->is_os_id)
        thread = number <= UINT32_MAX ? session_thread_by_id(shell, (uint32_t)number) : NULL;
    else if (number < shell->state->threads.count)
        thread = &shell->state->threads.items[number];
    if (!thread || !session_is_in_dump(thread))
        return error_hint(
            error_create(ERROR_INPUT, "no thread has the %s %" PRIu64, args->is_os_id ? "id" : "index", number),
            "threads lists them; give an index, or an id behind -t, in hex with 0x");
    shell->thread = session_thread_index(shell, thread);
    return NULL;
}

static struct error *run_threads(struct shell *shell, const void *arguments)
{
    const struct threads_args *args = arguments;
    TRY(session_read(shell, STATE_THREADS));
    if (args->thread.is_given)
        return choose(shell, args);
    array_each (thread, &shell->state->threads) {
        if (!session_is_in_dump(thread))
            continue;
        session_print(shell, "%c%zu 0x%04" PRIX32 " (%" PRIu32 ")", thread == session_thread(shell) ? '*' : ' ',
                      session_thread_index(shell, thread), thread->os_id, thread->os_id);
        if (!args->is_verbose)
            continue;
        session_print(shell, "    IP  0x" POINTER_UPPER, thread->instruction_pointer);
        session_print(shell, "    SP  0x" POINTER_UPPER, thread->stack_pointer);
        if (*thread->name)
            session_print(shell, "    Name %s", thread->name);
    }
    return NULL;
}

const struct sos_command sos_threads = {
    .names = "threads setthread",
    .summary = "list all threads, or make one the current",
    .options =
        (const struct sos_option[]){
            {"[INDEX]", SOS_NUMBER, offsetof(struct threads_args, thread), NULL,
             "the first column here, and DBG in clrthreads"},
            {"--tid -t", SOS_FLAG, offsetof(struct threads_args, is_os_id), NULL,
             "INDEX is the system's id of the thread"},
            {"--verbose -v", SOS_FLAG, offsetof(struct threads_args, is_verbose), NULL, "add registers and names"},
            {0},
        },
    .details = "clrstack, dso and printexception are about the current thread. In a crash dump it starts as the one "
               "that crashed.\n",
    .args_size = sizeof(struct threads_args),
    .run = run_threads,
};

struct clrthreads_args {
    bool only_live, seeks_exception;
};

static void print_managed(struct shell *shell, const struct process_thread *thread)
{
    SCOPED(buffer) struct buffer index = {0}, remarks = {0};
    if (session_is_in_dump(thread))
        buffer_printf(&index, "%zu", session_thread_index(shell, thread));
    buffer_puts(&remarks, thread->is_finalizer ? "(Finalizer) " : "");
    buffer_puts(&remarks, thread->is_gc ? "(GC) " : "");
    buffer_puts(&remarks, thread->state & THREAD_POOL_WORKER ? "(Threadpool Worker) " : "");
    if (thread->exception)
        buffer_printf(&remarks, "%s " POINTER, thread->exception->type, thread->exception->address);
    session_print(shell,
                  "%4s %4" PRIu32 " %8" PRIx32 " " POINTER_UPPER " %8" PRIx32 " %-11s " POINTER_UPPER ":" POINTER_UPPER
                  " " POINTER_UPPER " %-5.*" PRId32 " Ukn %s",
                  index.size ? buffer_text(&index) : "XXXX", thread->managed_id, thread->os_id, thread->address,
                  thread->state, thread->is_cooperative ? "Cooperative" : "Preemptive", thread->allocation_pointer,
                  thread->allocation_limit, thread->domain, (int32_t)thread->lock_count < 0 ? 5 : 1,
                  (int32_t)thread->lock_count, buffer_text(&remarks));
}

static struct error *seek_exception(struct shell *shell)
{
    array_each (thread, &shell->state->threads) {
        if (thread->exception && session_is_in_dump(thread)) {
            shell->thread = session_thread_index(shell, thread);
            session_print(shell, "Found managed exception on thread %zu", shell->thread);
            return NULL;
        }
    }
    return error_create(ERROR_INPUT, "no thread has an exception");
}

static struct error *run_clrthreads(struct shell *shell, const void *arguments)
{
    const struct clrthreads_args *args = arguments;
    TRY(session_read(shell, STATE_THREADS));
    const struct process_state *state = shell->state;
    session_print(shell, "ThreadCount:      %" PRIu32, state->managed_counts.all);
    session_print(shell, "UnstartedThread:  %" PRIu32, state->managed_counts.unstarted);
    session_print(shell, "BackgroundThread: %" PRIu32, state->managed_counts.background);
    session_print(shell, "PendingThread:    %" PRIu32, state->managed_counts.pending);
    session_print(shell, "DeadThread:       %" PRIu32, state->managed_counts.dead);
    session_print(shell, "Hosted Runtime:   no");
    session_print(shell, "%108sLock  ", "");
    session_print(shell, " DBG   ID     OSID ThreadOBJ           State GC Mode     %-33s %-16s Count Apt Exception",
                  "GC Alloc Context", "Domain");
    AUTO_ARRAY struct thread_list managed = session_managed_threads(shell);
    array_each (thread, &managed)
        if (!args->only_live || session_is_in_dump(*thread))
            print_managed(shell, *thread);
    return args->seeks_exception ? seek_exception(shell) : NULL;
}

const struct sos_command sos_clrthreads = {
    .names = "clrthreads",
    .summary = "list the runtime's threads, with their exceptions",
    .options =
        (const struct sos_option[]){
            {"-live", SOS_FLAG, offsetof(struct clrthreads_args, only_live), NULL,
             "only those that have started and not ended"},
            {"-managedexception", SOS_FLAG, offsetof(struct clrthreads_args, seeks_exception), NULL,
             "make the first that has an exception the current one"},
            {"-special", SOS_REFUSED, .help = "nor does SOS on Linux; threads -v lists every thread"},
            {0},
        },
    .args_size = sizeof(struct clrthreads_args),
    .run = run_clrthreads,
};
