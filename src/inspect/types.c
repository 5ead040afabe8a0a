#include "inspect/types.h"

unsigned clr_element_size(enum clr_element element)
{
    static const uint8_t sizes[] = {[ELEMENT_BOOLEAN] = 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return element < COUNT_OF(sizes) ? sizes[element] : element == ELEMENT_STRUCT ? 0 : 8;
}
