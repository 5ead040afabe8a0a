// A typed array that grows. A zeroed one is empty and ready. Growing moves the items.
//
//     ARRAY(struct range) ranges = {0};
//     *array_push(&ranges) = (struct range){start, size};
//     array_each (range, &ranges)
//         total += range->size;
//     array_deinit(&ranges);
//
// The macros evaluate their array more than once.
#pragma once
#include "base/memory.h"

#define ARRAY(type)                                    \
    struct {                                           \
        type *items; /* NOLINT(*-macro-parentheses) */ \
        size_t count, capacity;                        \
    }

// Makes the array at least `wanted` items long. New items are zeroed.
#define array_extend(array, wanted)                                                                              \
    ((size_t)(wanted) > (array)->count || !(array)->items                                                        \
         ? (void)((array)->items = array_lengthen((array)->items, &(array)->count, &(array)->capacity, (wanted), \
                                                  sizeof *(array)->items))                                       \
         : (void)0)

// Adds a zeroed item and returns its address.
#define array_push(array) (array_extend(array, (array)->count + 1), &(array)->items[(array)->count - 1])

// The address of item `index`, which is added, with all before it, if need be.
#define array_at(array, index) (array_extend(array, (size_t)(index) + 1), &(array)->items[index])

#define array_each(item, array) /* NOLINTNEXTLINE(*-macro-parentheses) */                                          \
    for (__typeof__((array)->items + 0) item = (array)->items; (item) && (item) < (array)->items + (array)->count; \
         (item)++)

#define array_sort(array, compare) \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)

// The index of the first item for which `test` holds, or the count. It must hold for every later item too. In the test,
// `it` points to the item.
#define array_first_where(array, test)                  \
    __extension__({                                     \
        size_t low_ = 0, high_ = (array)->count;        \
        while (low_ < high_) {                          \
            size_t middle_ = low_ + (high_ - low_) / 2; \
            __auto_type it = &(array)->items[middle_];  \
            if (test)                                   \
                high_ = middle_;                        \
            else                                        \
                low_ = middle_ + 1;                     \
        }                                               \
        low_;                                           \
    })

// Among items that are in the order of their member `end`.
#define array_first_ending_behind(array, key) array_first_where(array, it->end > (key))

#define array_deinit(array) (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

// `AUTO_ARRAY ARRAY(int) numbers = {0}` is freed when it leaves scope.
#define AUTO_ARRAY AUTO_FREE

void *array_lengthen(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));
