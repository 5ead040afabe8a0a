#include "sos/command.h"

struct syncblk_args {
    struct sos_number index;
    bool all;
};

static void print_block(struct shell *shell, const struct process_lock *lock)
{
    SCOPED(buffer) struct buffer owner = {0};
    if (lock->owner && session_is_in_dump(lock->owner))
        buffer_printf(&owner, "%" PRIx32 "%4zu ", lock->owner->os_id, session_thread_index(shell, lock->owner));
    else if (lock->owner)
        buffer_printf(&owner, "%" PRIx32 " XXX ", lock->owner->os_id);
    else
        buffer_puts(&owner, lock->owner_address ? " orphaned " : "    none  ");
    session_print(shell,
                  "%5" PRIu32 " " POINTER_UPPER "  %11" PRIu32 " %9" PRIu32 " " POINTER_UPPER " %s  " POINTER " %s",
                  lock->index, lock->sync_block, lock->monitor_held, lock->recursion, lock->owner_address,
                  buffer_text(&owner), lock->object, lock->type);
}

// As "thread 7 (0x1962, Debit) in Shop.Ledger.Debit()".
static const char *describe_thread(const struct shell *shell, const struct process_thread *thread, struct arena *arena)
{
    if (!thread || !session_is_in_dump(thread))
        return "a thread that has ended";
    const struct stack_frame *site = process_thread_site(thread);
    return arena_printf(arena, "thread %zu (0x%" PRIx32 "%s%s)%s%s", session_thread_index(shell, thread), thread->os_id,
                        *thread->name ? ", " : "", thread->name, site ? " in " : "", site ? site->raw_name : "");
}

static const char *describe_lock(const struct process_lock *lock, struct arena *arena)
{
    return arena_printf(arena, "%s %" PRIx64 "%s%s", lock->type, lock->object, *lock->field ? " in " : "", lock->field);
}

static void print_waiters(struct shell *shell, const struct process_lock *lock)
{
    SCOPED(arena) struct arena arena = {0};
    session_blank(shell);
    session_print(shell, "Lock on %s", describe_lock(lock, &arena));
    if (lock->is_held)
        session_print(shell, "    held by    %s", describe_thread(shell, lock->owner, &arena));
    for (size_t i = 0; i < lock->waiter_count; i++)
        session_print(shell, "    awaited by %s", describe_thread(shell, lock->waiters[i], &arena));
}

static void print_deadlock(struct shell *shell, const struct deadlock *deadlock)
{
    SCOPED(arena) struct arena arena = {0};
    session_blank(shell);
    session_print(shell, "DEADLOCK of %zu threads:", deadlock->count);
    for (size_t i = 0; i < deadlock->count; i++) {
        const struct process_thread *thread = deadlock->threads[i];
        session_print(shell, "    %s", describe_thread(shell, thread, &arena));
        session_print(shell, "        waits for %s, which thread %zu holds", describe_lock(thread->waits_for, &arena),
                      session_thread_index(shell, deadlock->threads[(i + 1) % deadlock->count]));
    }
}

static bool is_asked_for(const struct syncblk_args *args, const struct process_lock *lock)
{
    return !args->index.is_given || (lock->kind == LOCK_MONITOR && lock->index == args->index.value);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct syncblk_args *args = arguments;
    TRY(session_read(shell, STATE_LOCKS));
    const struct process_state *state = shell->state;
    session_print(shell, "Index         SyncBlock MonitorHeld Recursion Owning Thread Info          SyncBlock Owner");
    array_each (lock, &state->locks)
        if (lock->kind == LOCK_MONITOR && is_asked_for(args, lock) &&
            (lock->monitor_held || args->all || args->index.is_given))
            print_block(shell, lock);
    session_print(shell, "-----------------------------");
    session_print(shell, "Total           %" PRIu32, state->sync_block_counts.all);
    session_print(shell, "Free            %" PRIu32, state->sync_block_counts.free);
    array_each (lock, &state->locks)
        if (lock->waiter_count && is_asked_for(args, lock))
            print_waiters(shell, lock);
    array_each (deadlock, &state->deadlocks)
        print_deadlock(shell, deadlock);
    return NULL;
}

const struct sos_command sos_syncblk = {
    .names = "syncblk",
    .summary = "show who holds each lock, who waits for it, and any deadlock",
    .options =
        (const struct sos_option[]){
            {"[INDEX]", SOS_NUMBER, offsetof(struct syncblk_args, index), NULL, "only this sync block"},
            {"-all", SOS_FLAG, offsetof(struct syncblk_args, all), NULL, "also those that nobody holds"},
            {0},
        },
    .details = "MonitorHeld is 1 for the owner and 2 for each waiter. Behind the owner's address are its id in hex and "
               "its index.\n"
               "A lock that nobody ever waited for has no sync block: see dumpheap -thinlock.\n",
    .args_size = sizeof(struct syncblk_args),
    .run = run,
};
