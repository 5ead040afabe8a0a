#include "sos/session.h"

#include <stdio.h>

#include "base/text.h"

void session_print(struct shell *shell, const char *format, ...)
{
    struct buffer *line = &shell->line, *out = &shell->options.output->buffer;
    for (size_t needed = 0;;) {
        buffer_reserve(line, needed);
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(line->data, line->capacity, format, arguments);
        va_end(arguments);
        needed = size < 0 ? 0 : (size_t)size;
        if (needed < line->capacity)
            break;
    }
    text_put_printable(out, line->data);
    buffer_put_char(out, '\n');
    output_pace(shell->options.output);
}

void session_blank(struct shell *shell)
{
    buffer_put_char(&shell->options.output->buffer, '\n');
}

struct error *session_read(struct shell *shell, unsigned parts)
{
    const struct process_state *state = shell->state;
    TRY(clr_read_state(shell->clr, parts, shell->state));
    if (!(state->parts & STATE_THREADS))
        return NULL;
    if (!state->threads.count)
        return error_create(ERROR_INPUT, "the dump has no threads");
    if (shell->thread >= state->threads.count) {
        const struct process_thread *crashed = process_state_crashed_thread(state);
        shell->thread = crashed ? session_thread_index(shell, crashed) : 0;
    }
    return NULL;
}

const struct process_thread *session_thread(const struct shell *shell)
{
    return &shell->state->threads.items[shell->thread];
}

const struct process_thread *session_thread_by_id(const struct shell *shell, uint32_t os_id)
{
    array_each (thread, &shell->state->threads)
        if (os_id && thread->os_id == os_id)
            return thread;
    return NULL;
}

size_t session_thread_index(const struct shell *shell, const struct process_thread *thread)
{
    return (size_t)(thread - shell->state->threads.items);
}

static int compare_order(const void *left, const void *right)
{
    const struct process_thread *const *a = left, *const *b = right;
    return COMPARE((*a)->runtime_order, (*b)->runtime_order);
}

struct thread_list session_managed_threads(const struct shell *shell)
{
    struct thread_list managed = {0};
    array_each (thread, &shell->state->threads)
        if (thread->address)
            *array_push(&managed) = thread;
    array_sort(&managed, compare_order);
    return managed;
}

struct error *session_object(struct shell *shell, uint64_t address, struct clr_object *out)
{
    if (clr_object_at(shell->clr, address, out))
        return NULL;
    uint64_t word;
    if (!clr_read(shell->clr, address, &word, sizeof word))
        return error_hint(error_create(ERROR_INPUT, "the dump has no memory at %" PRIx64, address),
                          "check the address; a Mini or Triage dump has no heap");
    if (clr_type_at(shell->clr, address))
        return error_hint(error_create(ERROR_INPUT, "%" PRIx64 " is a method table, not an object", address),
                          "list its objects with: dumpheap -mt %" PRIx64, address);
    return error_hint(error_create(ERROR_INPUT, "no object begins at %" PRIx64, address),
                      "dumpheap lists objects; a struct is shown by: dumpvc MT %" PRIx64, address);
}
