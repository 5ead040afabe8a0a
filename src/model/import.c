#include "model/import.h"

void import_deinit(struct import *import)
{
    interner_deinit(&import->names);
    array_deinit(&import->frames);
    stack_table_deinit(&import->stacks);
    array_deinit(&import->threads);
    spool_deinit(&import->samples);
    free(import->shortfall);
}

bool import_next(struct spool_reader *reader, struct imported_sample *out)
{
    struct cursor *c = spool_reader_next(reader);
    const uint8_t *bytes = c ? cursor_take(c, sizeof *out) : NULL;
    if (bytes)
        memcpy(out, bytes, sizeof *out);
    return bytes != NULL;
}
