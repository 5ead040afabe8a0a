#include "decode/open_operations.h"

static struct tracked *parent_of(const struct tracked *tracked)
{
    return tracked_of(tracked->operation.parent);
}

void open_operations_init(struct open_operations *open, struct operation_sink sink)
{
    *open = (struct open_operations){.sink = sink};
    TAILQ_INIT(&open->by_age);
}

void open_operations_deinit(struct open_operations *open)
{
    open->sink.add = NULL;
    open_operations_end_all(open);
    operation_names_deinit(&open->names);
    map_deinit(&open->by_pair_key);
    map_deinit(&open->by_path_key);
}

void open_operations_wait(struct open_operations *open, struct tracked *tracked, enum time_part part, int change)
{
    for (; tracked; tracked = parent_of(tracked)) {
        if (tracked->is_open) {
            operation_meter_read(&tracked->meter, &open->clock, &tracked->operation);
            tracked->meter.waits[part] += (uint32_t)change;
        }
    }
}

// A command or a call is itself a wait.
static void wait_for_itself(struct open_operations *open, struct tracked *tracked, int change)
{
    enum operation_kind kind = tracked->operation.kind;
    if ((kind == OPERATION_COMMAND && !tracked->is_inner) || kind == OPERATION_CALL)
        open_operations_wait(open, tracked, kind == OPERATION_CALL ? PART_CALL : PART_DATABASE, change);
}

struct tracked *open_operations_begin(struct open_operations *open, const struct tracked *model)
{
    struct tracked *tracked = NEW(struct tracked);
    *tracked = *model;
    tracked->operation.id = ++open->last_id;
    tracked->operation.start_ns = open->clock.now_ns;
    tracked->meter = operation_meter_start(&open->clock);
    tracked->holders = 1;
    tracked->is_open = true;
    operations_hold(tracked->operation.parent);

    struct tracked *in_the_way = open_operations_paired(open, tracked->pair_key);
    if (in_the_way) {
        open_operations_end(open, in_the_way);
    } else if (open->count == OPERATION_OPEN_LIMIT) {
        open_operations_end(open, TAILQ_FIRST(&open->by_age));
        open->given_up++;
    }
    TAILQ_INSERT_TAIL(&open->by_age, tracked, by_age);
    open->count++;
    *map_at(&open->by_pair_key, tracked->pair_key) = (uintptr_t)tracked;
    if (tracked->path_key)
        *map_at(&open->by_path_key, tracked->path_key) = (uintptr_t)tracked;
    wait_for_itself(open, tracked, +1);
    return tracked;
}

void open_operations_name(struct open_operations *open, struct tracked *tracked, const char *route_values)
{
    operation_names_give(&open->names, &tracked->operation, (struct name_parts){tracked->title, route_values});
}

void open_operations_end(struct open_operations *open, struct tracked *tracked)
{
    struct operation *operation = &tracked->operation;
    wait_for_itself(open, tracked, -1);
    operation_meter_read(&tracked->meter, &open->clock, operation);
    operation->end_ns = open->clock.now_ns;
    tracked->is_open = false;

    // A driver's span without a statement is something else, such as opening a connection.
    if (operation->kind == OPERATION_COMMAND && tracked->is_span && operation->finished && !operation->detail)
        operation->kind = OPERATION_ACTIVITY;
    if (operation->kind == OPERATION_COMMAND && !tracked->is_inner)
        for (struct tracked *outer = parent_of(tracked); outer; outer = parent_of(outer))
            outer->operation.commands++;
    if (!tracked->is_inner && !tracked->is_routed)
        open_operations_name(open, tracked, NULL);

    TAILQ_REMOVE(&open->by_age, tracked, by_age);
    open->count--;
    map_remove(&open->by_pair_key, tracked->pair_key);
    map_remove(&open->by_path_key, tracked->path_key);
    open_operations_release(open, tracked);
}

void open_operations_end_all(struct open_operations *open)
{
    for (struct tracked *next, *tracked = TAILQ_FIRST(&open->by_age); tracked; tracked = next) {
        next = TAILQ_NEXT(tracked, by_age);
        open_operations_end(open, tracked);
    }
}

void open_operations_release(struct open_operations *open, struct tracked *tracked)
{
    while (tracked && !--tracked->holders) {
        struct tracked *parent = parent_of(tracked);
        if (open->sink.add && !tracked->is_inner)
            open->sink.add(open->sink.context, &tracked->operation);
        free((char *)tracked->operation.detail);
        free(tracked->title);
        free(tracked);
        tracked = parent;
    }
}

static struct tracked *look_up(const struct map *map, uint64_t key)
{
    return (struct tracked *)(uintptr_t)map_get(map, key); // NOLINT(performance-no-int-to-ptr)
}

struct tracked *open_operations_paired(const struct open_operations *open, uint64_t pair_key)
{
    return look_up(&open->by_pair_key, pair_key);
}

struct tracked *open_operations_innermost(const struct open_operations *open, const struct activity_path *path)
{
    struct tracked *found = NULL;
    for (size_t depth = path->depth; depth && !found; depth--)
        found = look_up(&open->by_path_key, path->keys[depth - 1]);
    return found;
}
