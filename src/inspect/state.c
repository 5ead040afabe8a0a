#include "inspect/state.h"

#include "base/text.h"
#include "inspect/internal.h"
#include "inspect/names.h"

const char *state_keep(struct process_state *state, const char *text)
{
    return interner_text(&state->names, interner_add_text(&state->names, text));
}

// Method tables of one name and module are one type, as in a heap graph.
static struct error *read_census(struct clr *clr, struct process_state *state)
{
    const struct clr_tally *tallies;
    size_t count;
    TRY(clr_census(clr, &tallies, &count));
    AUTO(heap_graph) struct heap_graph *types = heap_graph_create();
    state->census.count = state->free_bytes = 0;
    for (const struct clr_tally *tally = tallies; count--; tally++) {
        if (tally->type->is_free) {
            state->free_bytes += tally->bytes;
            continue;
        }
        SCOPED(buffer) struct buffer name = {0};
        name_put_type(&name, tally->type->raw_name, NAME_HEAP);
        uint32_t id = heap_graph_add_type(types, buffer_text(&name), tally->type->module_path);
        struct type_count *sum = array_at(&state->census, id - 1);
        sum->name = arena_strdup(&state->arena, types->type_table.items[id].name);
        sum->module = arena_strdup(&state->arena, types->type_table.items[id].module);
        sum->count += tally->count;
        sum->bytes += tally->bytes;
        for (int i = 0; i < HEAP_NO_GENERATION; i++)
            sum->by_generation[i] += tally->by_generation[i];
    }
    return NULL;
}

static struct error *read_part(struct clr *clr, enum state_part part, struct process_state *state)
{
    const struct clr_heap *heap;
    switch (part) {
    case STATE_THREADS:
        clr_read_threads(clr, state);
        return NULL;
    case STATE_LOCKS:
    case STATE_THIN_LOCKS:
        return clr_read_locks(clr, part == STATE_THIN_LOCKS, state);
    case STATE_ASYNC:
        return clr_read_async(clr, (struct async_extras){0}, state);
    case STATE_POOL:
        TRY(clr_heap(clr, &heap));
        clr_read_pool(clr, state);
        return NULL;
    case STATE_CENSUS:
        return read_census(clr, state);
    }
    return NULL;
}

static void copy_facts(const struct clr *clr, struct process_state *state)
{
    state->facts = clr->facts;
    state->facts.app = arena_strdup(&state->arena, clr->facts.app);
    state->facts.command = arena_strdup(&state->arena, clr->facts.command);
    state->facts.runtime_version = arena_strdup(&state->arena, clr->facts.runtime_version);
    for (size_t i = state->notices.count; i < clr->notices.count; i++)
        *array_push(&state->notices) =
            (struct warning){clr->notices.items[i].code, arena_strdup(&state->arena, clr->notices.items[i].message)};
}

struct error *clr_read_state(struct clr *clr, unsigned parts, struct process_state *state)
{
    if (parts & (STATE_LOCKS | STATE_THIN_LOCKS))
        parts |= STATE_THREADS;
    if (parts & STATE_THIN_LOCKS)
        parts &= ~(unsigned)STATE_LOCKS;
    struct error *err = NULL;
    for (unsigned part = 1; part <= STATE_CENSUS && !err; part *= 2) {
        if (!(parts & ~state->parts & part))
            continue;
        err = read_part(clr, (enum state_part)part, state);
        err = err ? err : clr_failure(clr);
        state->parts |= err ? 0 : part == STATE_THIN_LOCKS ? part | STATE_LOCKS : part;
    }
    copy_facts(clr, state);
    return err;
}

struct error *clr_look_at_process(int pid, struct process_state **out)
{
    AUTO(clr) struct clr *clr = NULL;
    AUTO(process_state) struct process_state *state = process_state_create();
    TRY(clr_open_process(pid, KEEP_THREADS, &(struct clr_options){0}, &clr));
    TRY(clr_read_state(clr, STATE_LOCKS, state));
    *out = STEAL(state);
    return NULL;
}
