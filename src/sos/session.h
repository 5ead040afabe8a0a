// What the commands share: the dump, the current thread, and the way out for their text.
#pragma once
#include <inttypes.h>

#include "inspect/objects.h"
#include "inspect/sources.h"
#include "inspect/state.h"
#include "sos/shell.h"

struct shell {
    struct clr *clr;
    struct shell_options options;
    struct process_state *state;
    struct clr_sources *sources;
    size_t thread; // an index in the state's threads; SIZE_MAX until they have been read
    size_t notices_told;
    struct buffer line;
    bool is_over;
};

// SOS has both.
#define POINTER "%016" PRIx64
#define POINTER_UPPER "%016" PRIX64

// Prints one line. All text goes through here, because this makes it safe for a terminal.
void session_print(struct shell *shell, const char *format, ...) PRINTF(2, 3);
void session_blank(struct shell *shell);

// Whether a long command should go on: it was not interrupted, and someone still reads.
static inline bool session_goes_on(const struct shell *shell)
{
    return !*shell->options.is_interrupted && !shell->options.output->failed;
}

// Makes sure that `shell->state` has these parts, of enum state_part. With threads, there is a current one.
struct error *session_read(struct shell *shell, unsigned parts);

// Whether the system had the thread, and not only the runtime.
static inline bool session_is_in_dump(const struct process_thread *thread)
{
    return thread->os_id && (thread->instruction_pointer || thread->stack_pointer);
}

// These need STATE_THREADS.
const struct process_thread *session_thread(const struct shell *shell);
const struct process_thread *session_thread_by_id(const struct shell *shell, uint32_t os_id);
size_t session_thread_index(const struct shell *shell, const struct process_thread *thread);

struct thread_list {
    const struct process_thread **items;
    size_t count, capacity;
};

// In the runtime's order. The caller frees the list.
struct thread_list session_managed_threads(const struct shell *shell);

// The error names the address, and what to try.
struct error *session_object(struct shell *shell, uint64_t address, struct clr_object *out);
