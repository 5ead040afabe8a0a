#include "analysis/tally.h"

void tally_deinit(struct tally *tally)
{
    array_deinit(&tally->entries);
    map_deinit(&tally->numbers);
}

void tally_add(struct tally *tally, uint64_t key, double weight, uint64_t count)
{
    uint64_t *number = map_at(&tally->numbers, key);
    if (!*number) {
        *array_push(&tally->entries) = (struct tally_entry){key};
        *number = tally->entries.count;
    }
    tally->entries.items[*number - 1].weight += weight;
    tally->entries.items[*number - 1].count += count;
}

struct tally_entry tally_get(const struct tally *tally, uint64_t key)
{
    uint64_t number = map_get(&tally->numbers, key);
    return number ? tally->entries.items[number - 1] : (struct tally_entry){key};
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct tally_entry *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key, b->key);
}

void tally_sort(struct tally *tally)
{
    array_sort(&tally->entries, compare_heaviest_first);
    for (size_t i = 0; i < tally->entries.count; i++)
        *map_at(&tally->numbers, tally->entries.items[i].key) = i + 1;
}
