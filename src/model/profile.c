#include "model/profile.h"

#include <math.h>

void profile_deinit(struct profile *profile)
{
    stack_table_deinit(&profile->stacks);
    method_table_deinit(&profile->methods);
    interner_deinit(&profile->labels);
    interner_deinit(&profile->activities);
    array_deinit(&profile->rows);
    interner_deinit(&profile->facets);
    map_deinit(&profile->row_numbers);
}

void profile_imitate(struct profile *profile, const struct profile *model)
{
    profile->name = model->name;
    profile->unit = model->unit;
    profile->keys = model->keys;
    profile->has_csharp_names = model->has_csharp_names;
    profile->origin_ns = model->origin_ns;
    profile->bucket_ns = model->bucket_ns;
    profile->bucket_limit = model->bucket_limit;
    profile->is_sampled = model->is_sampled;
}

static void fold(struct profile *profile, uint32_t stack, struct profile_facets facets, double weight, uint64_t count)
{
    bool is_plain = !(facets.thread | facets.label | facets.kind | facets.activity | facets.bucket);
    uint32_t id = is_plain ? 0 : interner_add(&profile->facets, &facets, sizeof facets);
    uint64_t *number = map_at(&profile->row_numbers, map_pair(stack, id));
    if (!*number) {
        *array_push(&profile->rows) = (struct profile_row){stack, id};
        *number = profile->rows.count;
    }
    profile->rows.items[*number - 1].weight += weight;
    profile->rows.items[*number - 1].count += count;
}

static void widen(struct profile *profile)
{
    SCOPED(profile) struct profile narrow = {.facets = profile->facets, .row_numbers = profile->row_numbers};
    memcpy(&narrow.rows, &profile->rows, sizeof narrow.rows);
    memset(&profile->rows, 0, sizeof profile->rows);
    profile->facets = (struct interner){0};
    profile->row_numbers = (struct map){0};
    profile->bucket_ns *= 2;
    array_each (row, &narrow.rows) {
        struct profile_facets facets = profile_facets(&narrow, row);
        facets.bucket /= 2;
        fold(profile, row->stack, facets, row->weight, row->count);
    }
}

static void fold_by_time(struct profile *profile, const struct sample *sample, struct profile_facets facets)
{
    int64_t end_ns = sample->time_ns + sample->duration_ns;
    while (profile->widens && (end_ns - profile->origin_ns) / profile->bucket_ns >= profile->bucket_limit)
        widen(profile);
    int64_t first = MAX_OF(sample->time_ns - profile->origin_ns, 0) / profile->bucket_ns;
    facets.bucket = (uint32_t)MIN_OF(first, profile->bucket_limit - 1);
    for (int64_t start_ns = sample->time_ns;; facets.bucket++) {
        int64_t edge_ns = facets.bucket + 1 == profile->bucket_limit
                              ? end_ns
                              : profile->origin_ns + (facets.bucket + 1) * profile->bucket_ns;
        struct sample part = sample_slice(sample, start_ns, MIN_OF(edge_ns, end_ns));
        fold(profile, sample->stack, facets, part.weight, part.count);
        if (edge_ns >= end_ns)
            return;
        start_ns = edge_ns;
    }
}

void profile_add(struct profile *profile, const struct sample *sample)
{
    struct profile_facets facets = {.thread = profile->keys & PROFILE_BY_THREAD ? sample->thread : 0,
                                    .label = profile->keys & PROFILE_BY_LABEL ? sample->label : 0,
                                    .kind = sample->kind,
                                    .activity = profile->keys & PROFILE_BY_ACTIVITY ? sample->activity : 0};
    if (profile->keys & PROFILE_BY_TIME)
        fold_by_time(profile, sample, facets);
    else
        fold(profile, sample->stack, facets, sample->weight, sample->count);
    profile->total += sample->weight;
    profile->count += sample->count;
}

// How many of a sample's events have happened by `time_ns`. The first is at its very start.
static uint64_t count_by(const struct sample *sample, int64_t time_ns)
{
    double count = ceil((double)sample->count * (double)(time_ns - sample->time_ns) / (double)sample->duration_ns);
    return count < (double)sample->count ? (uint64_t)count : sample->count;
}

struct sample sample_slice(const struct sample *sample, int64_t start_ns, int64_t end_ns)
{
    struct sample part = *sample;
    if (end_ns - start_ns >= sample->duration_ns)
        return part;
    part.time_ns = start_ns;
    part.duration_ns = end_ns - start_ns;
    part.weight *= (double)part.duration_ns / (double)sample->duration_ns;
    part.count = count_by(sample, end_ns) - count_by(sample, start_ns);
    return part;
}

struct profile_facets profile_facets(const struct profile *profile, const struct profile_row *row)
{
    struct profile_facets facets = {0};
    struct interned stored = interner_get(&profile->facets, row->facets);
    memcpy(&facets, stored.data, stored.size);
    return facets;
}

struct sample profile_row_sample(const struct profile *from, const struct profile_row *row, struct profile *to)
{
    struct profile_facets facets = profile_facets(from, row);
    return (struct sample){.label = interner_add_text(&to->labels, interner_text(&from->labels, facets.label)),
                           .kind = facets.kind,
                           .activity =
                               interner_add_text(&to->activities, interner_text(&from->activities, facets.activity)),
                           .time_ns = from->origin_ns + facets.bucket * from->bucket_ns,
                           .thread = facets.thread,
                           .weight = row->weight,
                           .count = row->count};
}
