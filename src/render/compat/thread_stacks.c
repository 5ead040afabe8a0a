#include "render/compat/thread_stacks.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

enum { NAME_WIDTH = 16 }; // the kernel keeps 15 bytes of a name

struct placed_thread {
    const struct thread_state *state;
    const struct thread_group *group;
};

static void put_frames(const struct thread_group *group, const char *indent, struct buffer *out)
{
    array_each (frame, &group->frames) {
        buffer_puts(out, indent);
        text_put_printable(out, *frame);
        buffer_put_char(out, '\n');
    }
    buffer_put_char(out, '\n');
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(((const struct placed_thread *)a)->state->id, ((const struct placed_thread *)b)->state->id);
}

void render_each_thread(const struct thread_groups *groups, struct buffer *out)
{
    AUTO_ARRAY ARRAY(struct placed_thread) threads = {0};
    array_each (group, &groups->all)
        for (size_t i = 0; i < group->threads.count && group->frames.count; i++)
            *array_push(&threads) = (struct placed_thread){&group->threads.items[i], group};
    array_sort(&threads, compare_ids);
    array_each (thread, &threads) {
        buffer_printf(out, "Thread (0x%" PRIX64 "):\n%s", thread->state->id,
                      thread->state->in_native ? "  [Native Frames]\n" : "");
        put_frames(thread->group, "  ", out);
    }
}

static void put_thread(const struct thread_state *thread, struct buffer *out)
{
    buffer_printf(out, "  %7" PRIu64, thread->id);
    if (*thread->state) {
        SCOPED(buffer) struct buffer name = {0};
        text_put_printable(&name, thread->name);
        buffer_printf(out, "  %s", buffer_text(&name));
        buffer_fill(out, ' ', NAME_WIDTH - MIN_OF(text_width(buffer_text(&name)), NAME_WIDTH));
        buffer_printf(out, " %-8s", thread->state);
        if (!isnan(thread->cpu_percent))
            buffer_printf(out, " %5.1f%% CPU,", thread->cpu_percent);
        buffer_printf(out, " %s so far", format_duration(thread->cpu_ns).text);
    }
    buffer_put_char(out, '\n');
}

void render_thread_groups(const struct thread_groups *groups, struct buffer *out)
{
    array_each (group, &groups->all) {
        buffer_printf(out, "%s thread%s%s:\n", format_count((int64_t)group->threads.count).text,
                      group->threads.count == 1 ? "" : "s", group->frames.count ? "" : " outside managed code");
        array_each (thread, &group->threads)
            put_thread(thread, out);
        put_frames(group, "    at ", out);
    }
}
