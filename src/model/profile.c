#include "model/profile.h"

void profile_deinit(struct profile *profile)
{
    stack_table_deinit(&profile->stacks);
    method_table_deinit(&profile->methods);
    interner_deinit(&profile->labels);
    array_deinit(&profile->rows);
    interner_deinit(&profile->facets);
    map_deinit(&profile->row_numbers);
}

void profile_add(struct profile *profile, const struct sample *sample)
{
    struct profile_facets facets = {.thread = profile->keys & PROFILE_BY_THREAD ? sample->thread : 0,
                                    .label = profile->keys & PROFILE_BY_LABEL ? sample->label : 0,
                                    .kind = sample->kind};
    uint32_t id =
        facets.thread || facets.label || facets.kind ? interner_add(&profile->facets, &facets, sizeof facets) : 0;
    uint64_t *number = map_at(&profile->row_numbers, map_pair(sample->stack, id));
    if (!*number) {
        *array_push(&profile->rows) = (struct profile_row){sample->stack, id};
        *number = profile->rows.count;
    }
    struct profile_row *row = &profile->rows.items[*number - 1];
    row->weight += sample->weight;
    row->count += sample->count;
    profile->total += sample->weight;
    profile->count += sample->count;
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
                           .thread = facets.thread,
                           .weight = row->weight,
                           .count = row->count};
}
