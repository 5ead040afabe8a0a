// An assembly's reference to its symbols, and the symbols themselves.
#include "formats/pdb.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { METHOD = 0x06000000, METHODS = 32 };
    SCOPED(buffer) struct buffer inflated = {0}, path = {0};
    struct cursor file = cursor_over(data, size);
    struct pdb_reference reference = pdb_find_reference(file);
    if (pdb_inflate(&reference, &inflated))
        file = cursor_over(inflated.data, inflated.size);
    struct pdb pdb;
    for (uint32_t row = 0; pdb_init(&pdb, file) && row < METHODS; row++, path.size = 0)
        pdb_find_line(&pdb, METHOD | row, row % 2 ? row : UINT32_MAX, &path);
    return 0;
}
