#include "target/runtime_settings.h"

#include "base/text.h"

// Only these, and only a short word of each, because an environment holds secrets too.
static const char *const variables[] = {
    "gcServer",
    "gcConcurrent",
    "GCgen0size",
    "GCgen0MaxBudget",
    "GCConserveMemory",
    "GCHeapHardLimit",
    "GCHeapHardLimitPercent",
    "TieredCompilation",
    "TC_QuickJit",
    "ReadyToRun",
    "JITMinOpts",
    "PROCESSOR_COUNT",
    "ThreadPool_ForceMaxWorkerThreads",
};
static const char *const keys[] = {
    "System.GC.Server",
    "System.GC.Concurrent",
    "System.GC.Gen0Size",
    "System.GC.ConserveMemory",
    "System.GC.HeapHardLimit",
    "System.GC.HeapHardLimitPercent",
    "System.Runtime.TieredCompilation",
    "System.Runtime.TieredCompilation.QuickJit",
    "System.Threading.ThreadPool.MaxThreads",
};

const char *runtime_settings_read(const struct process *process, struct buffer *out)
{
    const char *entry = process->entry ? process->entry : "";
    int stem = (int)(strlen(entry) - (text_has_extension(entry, ".dll") ? strlen(".dll") : 0));
    AUTO_FREE char *path = xasprintf("%s%.*s.runtimeconfig.json", *entry == '/' ? "root" : "cwd/", stem, entry);
    return process_read(process, path, out);
}

// The keys are unique enough to be found without parsing.
const char *runtime_settings_find(const char *json, const char *key)
{
    AUTO_FREE char *quoted = xasprintf("\"%s\"", key);
    const char *at = json ? strstr(json, quoted) : NULL;
    return at ? at + strlen(quoted) + strspn(at + strlen(quoted), " \t\r\n:\"") : NULL;
}

static void put_setting(const char *name, const char *value, struct buffer *out)
{
    enum { LONGEST_VALUE = 20 };
    size_t size = value ? strspn(value, "0123456789abcdefABCDEFxlrstuLRSTU") : 0;
    if (size && size <= LONGEST_VALUE)
        buffer_printf(out, "%s%s=%.*s", out->size ? "," : "", name, (int)size, value);
}

void runtime_settings_describe(const struct process *process, struct buffer *out)
{
    static const char *const prefixes[] = {"DOTNET_", "COMPlus_"};
    for (size_t i = 0; i < COUNT_OF(variables) * COUNT_OF(prefixes); i++) {
        AUTO_FREE char *name = xasprintf("%s%s", prefixes[i % COUNT_OF(prefixes)], variables[i / COUNT_OF(prefixes)]);
        AUTO_FREE char *value = process_getenv(process, name);
        put_setting(name, value, out);
    }
    SCOPED(buffer) struct buffer text = {0};
    const char *json = runtime_settings_read(process, &text);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put_setting(keys[i], runtime_settings_find(json, keys[i]), out);
}
