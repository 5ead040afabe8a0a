#include "base/array.h"

#include <string.h>

void *array_lengthen(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
    wanted = MAX_OF(wanted, *count);
    if (wanted > *capacity || !items) {
        *capacity = MAX_OF(wanted, *capacity + *capacity / 2 + 8);
        items = xreallocarray(items, *capacity, item_size);
    }
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}
