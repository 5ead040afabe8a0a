#include "analysis/thread_groups.h"

#include <math.h>

#include "analysis/naming.h"
#include "base/json.h"
#include "base/text.h"
#include "decode/waits.h"

struct counted_thread {
    struct thread_state state;
    uint32_t stack;
};

void thread_census_deinit(struct thread_census *census)
{
    array_deinit(&census->threads);
    thread_groups_deinit(&census->groups);
}

void thread_census_add(struct thread_census *census, const struct thread_state *thread, uint32_t stack)
{
    struct counted_thread *counted = array_push(&census->threads);
    *counted = (struct counted_thread){*thread, stack};
    counted->state.name = arena_strdup(&census->groups.arena, thread->name);
    counted->state.state = arena_strdup(&census->groups.arena, thread->state);
}

static void name_frames(const struct profile *names, uint32_t stack, struct thread_group *group, struct arena *arena)
{
    SCOPED(buffer) struct buffer name = {0};
    for (; stack; stack = stack_table_node(&names->stacks, stack).caller) {
        uint32_t method = stack_table_node(&names->stacks, stack).frame;
        name.size = 0;
        if (names->has_csharp_names)
            profile_put_name(names, method, false, &name);
        else
            method_put_exported_name(method_table_get(&names->methods, method), &name);
        *array_push(&group->frames) = arena_strdup(arena, buffer_text(&name));
    }
}

static double recent_cpu(const struct thread_state *thread)
{
    return isnan(thread->cpu_percent) ? 0 : thread->cpu_percent;
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_state *a = left, *b = right;
    int order = COMPARE(recent_cpu(b), recent_cpu(a));
    return order ? order : COMPARE(a->id, b->id);
}

// The threads without managed code are seldom the question, however many they are.
static int compare_groups(const void *left, const void *right)
{
    const struct thread_group *a = left, *b = right;
    int order = COMPARE(!a->frames.count, !b->frames.count);
    order = order ? order : COMPARE(b->threads.count, a->threads.count);
    return order ? order : compare_threads(a->threads.items, b->threads.items);
}

void thread_census_group(struct thread_census *census, bool raw_names)
{
    struct thread_groups *groups = &census->groups;
    SCOPED(profile) struct profile names = {0};
    SCOPED(map) struct map numbers = {0}; // named stack -> index + 1
    AUTO(namer) struct namer *namer = namer_create(census->trace, raw_names, &names);
    array_each (thread, &census->threads) {
        uint32_t stack = thread->stack;
        if (stack)
            stack = namer_stack(namer, raw_names ? stack : namer_trim(namer, stack, method_is_safe_point));
        uint64_t *number = map_at(&numbers, stack);
        if (!*number) {
            name_frames(&names, stack, array_push(&groups->all), &groups->arena);
            *number = groups->all.count;
        }
        *array_push(&groups->all.items[*number - 1].threads) = thread->state;
    }
    array_each (group, &groups->all)
        array_sort(&group->threads, compare_threads);
    array_sort(&groups->all, compare_groups);
}

static struct value known_percent(double percent)
{
    return isnan(percent) ? value_none() : value_number(percent);
}

static void add_stack(struct table *table, const struct thread_group *group)
{
    SCOPED(buffer) struct buffer frames = {0}, path = {0};
    struct json json = {&frames};
    json_open(&json, '[');
    array_each (frame, &group->frames)
        json_string(&json, *frame);
    json_close(&json, ']');
    for (size_t i = group->frames.count; i--;)
        buffer_printf(&path, "%s%s", group->frames.items[i], i ? PATH_SEPARATOR : "");

    double cpu_percent = 0;
    array_each (thread, &group->threads)
        cpu_percent += thread->cpu_percent;
    TABLE_ADD(table, value_integer((int64_t)table->row_count + 1), value_integer((int64_t)group->threads.count),
              known_percent(cpu_percent), value_text(group->threads.items[0].name), value_json(buffer_text(&frames)),
              value_text(path.size ? buffer_text(&path) : "[no managed code]"));
}

static void add_thread(struct table *table, const struct thread_state *thread, size_t stack)
{
    bool is_seen = *thread->state;
    TABLE_ADD(table, value_integer((int64_t)thread->id), value_text(is_seen ? thread->name : NULL),
              value_text(is_seen ? thread->state : NULL), known_percent(thread->cpu_percent),
              is_seen ? value_ms(thread->cpu_ns) : value_none(), value_integer((int64_t)stack));
}

struct report *thread_groups_report(const struct thread_groups *groups)
{
    static const struct column stack_columns[] = {
        {"stack", "#", UNIT_ID},
        {"threads", "Threads", UNIT_COUNT, ROLE_ADDITIVE},
        {"cpu_percent", NULL, UNIT_PERCENT, ROLE_RATIO},
        {"name", "Such as"},
        {"frames", NULL},
        {"path", "Stack, outermost first", UNIT_TEXT, ROLE_KEY, .is_path = true},
    };
    static const struct column thread_columns[] = {
        {"id", "Thread", UNIT_ID, ROLE_KEY},
        {"name", "Name"},
        {"state", "State"},
        {"cpu_percent", NULL, UNIT_PERCENT, ROLE_RATIO},
        {"cpu_ms", "CPU so far", UNIT_MS, ROLE_ADDITIVE},
        {"stack", "Stack", UNIT_ID},
    };
    struct report *report = report_create("threads", "Every thread's stack");
    struct table *stacks = report_add_table(report, "stacks", "Stacks", stack_columns, COUNT_OF(stack_columns));
    struct table *threads = report_add_table(report, "threads", "Threads", thread_columns, COUNT_OF(thread_columns));
    array_each (group, &groups->all) {
        add_stack(stacks, group);
        array_each (thread, &group->threads)
            add_thread(threads, thread, stacks->row_count);
    }
    report_add_field(report, "threads", "Threads", UNIT_COUNT, value_integer((int64_t)threads->row_count));
    return report;
}
