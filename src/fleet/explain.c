#include "fleet/explain.h"

#include "base/memory.h"

char *explain(const struct error *err)
{
    AUTO_FREE char *causes = error_describe(err);
    while (err && !err->hint)
        err = err->cause;
    return err ? xasprintf("%s; %s", causes, err->hint) : STEAL(causes);
}
