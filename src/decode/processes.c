#include "decode/processes.h"

#include "base/text.h"
#include "decode/layouts.h"
#include "model/payload.h"

enum { LISTED_PROCESSES = 8 };

void processes_deinit(struct processes *processes)
{
    array_deinit(&processes->all);
    map_deinit(&processes->spaces);
    interner_deinit(&processes->names);
}

void processes_begin_stream(struct processes *processes, const struct stream_header *header)
{
    processes->are_named = header->names_processes;
    processes->main = header->names_processes ? NO_PROCESS : 0;
    processes->has_asked_one |= !header->names_processes && header->pid == processes->asked;
    map_clear(&processes->spaces);
}

static struct traced_process *find_or_add(struct processes *processes, const struct event *event)
{
    uint64_t *space = map_at(&processes->spaces, event->process);
    bool reuses_pid =
        *space && processes->all.items[*space - 1].has_exited && event->type->known == EVENT_PROCESS_CREATED;
    if (!*space || reuses_pid) {
        *array_push(&processes->all) = (struct traced_process){event->process};
        *space = processes->all.count;
    }
    return &processes->all.items[*space - 1];
}

bool processes_note(struct processes *processes, const struct event *event)
{
    struct traced_process *process = find_or_add(processes, event);
    uint32_t known = event->type->known;
    process->events++;
    process->has_exited |= known == EVENT_PROCESS_EXITED;
    if (known == EVENT_PROCESS_EXISTED || known == EVENT_PROCESS_CREATED) {
        SCOPED(buffer) struct buffer name = {0};
        payload_text(event, "Name", &name);
        process->name = interner_add_text(&processes->names, buffer_text(&name));
    }
    if (processes->asked && event->process != processes->asked)
        return false;
    processes->has_asked_one = true;
    if (processes->main == NO_PROCESS && (processes->asked || !text_starts_with(event->type->provider, "Universal.")))
        processes->main = event->process;
    return true;
}

uint32_t processes_space(const struct processes *processes, const struct event *event)
{
    return (uint32_t)map_get(&processes->spaces, event->process);
}

const struct traced_process *processes_subject(const struct processes *processes)
{
    uint64_t space = processes->all.count == 1 ? 1 : map_get(&processes->spaces, processes->main);
    return space ? &processes->all.items[space - 1] : NULL;
}

static void put_process(const struct processes *processes, const struct traced_process *process, struct buffer *out)
{
    buffer_printf(out, "%u", process->pid);
    if (process->name)
        buffer_printf(out, " (%s)", interner_text(&processes->names, process->name));
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct traced_process *a = left, *b = right;
    return a->events != b->events ? COMPARE(b->events, a->events) : COMPARE(a->pid, b->pid);
}

void processes_put_list(const struct processes *processes, struct buffer *out)
{
    AUTO_ARRAY ARRAY(struct traced_process) sorted = {0};
    array_each (process, &processes->all)
        *array_push(&sorted) = *process;
    array_sort(&sorted, compare_busiest_first);
    for (size_t i = 0; i < MIN_OF(sorted.count, LISTED_PROCESSES); i++) {
        buffer_puts(out, i ? ", " : "");
        put_process(processes, &sorted.items[i], out);
    }
    if (sorted.count > LISTED_PROCESSES)
        buffer_printf(out, " and %zu more", sorted.count - LISTED_PROCESSES);
}

void processes_warn(const struct processes *processes, struct report *report)
{
    if (processes->asked || processes->spaces.count + !!processes->spaces.value_of_zero < 2)
        return;
    SCOPED(buffer) struct buffer list = {0}, main = {0};
    processes_put_list(processes, &list);
    if (processes_subject(processes)) {
        buffer_puts(&main, ", and every other view only ");
        put_process(processes, processes_subject(processes), &main);
    }
    report_warn(report, "several-processes",
                "the trace holds %zu processes: %s. `info`, `events`, `stacks` and `cpu` cover them all%s. --process "
                "PID chooses one",
                processes->all.count, buffer_text(&list), buffer_text(&main));
}
