#include "analysis/page/fit.h"

#include "analysis/tally.h"

// A row takes about 20 bytes of a page, and a stack 10.
enum { MOST_ROWS = 150000, MOST_STACKS = 60000, MOST_THREADS = 512, MOST_LABELS = 2048 };

// Each is sorted, and a key's weight includes that of its callees.
struct ranking {
    struct tally stacks, threads, labels;
};

static void ranking_deinit(struct ranking *ranking)
{
    tally_deinit(&ranking->stacks);
    tally_deinit(&ranking->threads);
    tally_deinit(&ranking->labels);
}

static void rank(const struct profile *profile, struct ranking *ranking)
{
    array_each (row, &profile->rows) {
        struct profile_facets facets = profile_facets(profile, row);
        tally_add(&ranking->stacks, row->stack, row->weight, 1);
        tally_add(&ranking->threads, facets.thread, row->weight, 1);
        tally_add(&ranking->labels, facets.label, row->weight, 1);
    }
    for (uint32_t stack = stack_table_limit(&profile->stacks) - 1; stack; stack--) {
        struct tally_entry below = tally_get(&ranking->stacks, stack);
        if (below.count)
            tally_add(&ranking->stacks, stack_table_node(&profile->stacks, stack).caller, below.weight, below.count);
    }
    tally_sort(&ranking->stacks);
    tally_sort(&ranking->threads);
    tally_sort(&ranking->labels);
}

// Marks the first `limit` keys in `out`, and returns how many more there are.
static size_t keep_heaviest(const struct tally *tally, size_t limit, struct map *out)
{
    size_t kept = MIN_OF(tally->entries.count, limit);
    for (size_t i = 0; i < kept; i++)
        *map_at(out, tally->entries.items[i].key) = true;
    return tally->entries.count - kept;
}

// By stack of `from`, the stack in `to`. The caller frees it.
static uint32_t *map_stacks(const struct profile *from, const struct ranking *ranking, const struct map *kept,
                            struct profile *to)
{
    uint32_t limit = stack_table_limit(&from->stacks);
    uint32_t *stacks = xcalloc(limit, sizeof *stacks);
    AUTO_FREE bool *is_merged = xcalloc(limit, sizeof *is_merged);
    for (uint32_t stack = 1; stack < limit; stack++) {
        struct stack_node node = stack_table_node(&from->stacks, stack);
        is_merged[stack] = is_merged[node.caller] || !map_get(kept, stack);
        stacks[stack] = stacks[node.caller];
        if (is_merged[node.caller] || !tally_get(&ranking->stacks, stack).count)
            continue;
        struct method method =
            is_merged[stack] ? MARKER_METHOD("[small calls]") : method_table_get(&from->methods, node.frame);
        stacks[stack] = stack_table_push(&to->stacks, stacks[stack], method_table_add(&to->methods, method));
    }
    return stacks;
}

// Each round keeps half the stacks of the one before, and a quarter of the threads and labels.
static struct fit_losses fit_in_round(const struct profile *from, const struct ranking *ranking, unsigned round,
                                      struct profile *to)
{
    SCOPED(map) struct map kept = {0}, threads = {0}, labels = {0};
    struct fit_losses losses = {keep_heaviest(&ranking->stacks, MOST_STACKS >> round, &kept),
                                keep_heaviest(&ranking->threads, MAX_OF(MOST_THREADS >> 2 * round, 1), &threads),
                                keep_heaviest(&ranking->labels, MAX_OF(MOST_LABELS >> 2 * round, 1), &labels)};
    AUTO_FREE uint32_t *stacks = map_stacks(from, ranking, &kept, to);
    array_each (row, &from->rows) {
        struct profile_facets facets = profile_facets(from, row);
        const char *label = map_get(&labels, facets.label) ? interner_text(&from->labels, facets.label) : "[others]";
        profile_add(to, &(struct sample){stacks[row->stack], interner_add_text(&to->labels, label),
                                         .thread = map_get(&threads, facets.thread) ? facets.thread : OTHER_THREADS,
                                         .time_ns = from->origin_ns + facets.bucket * from->bucket_ns,
                                         .weight = row->weight, .count = row->count});
    }
    return losses;
}

struct fit_losses profile_fit(const struct profile *from, struct page_clock clock, struct profile *to)
{
    SCOPED(ranking) struct ranking ranking = {0};
    rank(from, &ranking);
    for (unsigned round = 0;; round++) {
        *to = (struct profile){0};
        profile_imitate(to, from);
        to->keys = (from->keys & (PROFILE_BY_THREAD | PROFILE_BY_LABEL)) | (clock.buckets ? PROFILE_BY_TIME : 0);
        to->origin_ns = clock.origin_ns;
        to->bucket_ns = clock.bucket_ns;
        to->bucket_limit = clock.buckets;
        struct fit_losses losses = fit_in_round(from, &ranking, round, to);
        if (to->rows.count <= MOST_ROWS)
            return losses;
        profile_deinit(to);
    }
}
