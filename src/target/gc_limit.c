#include "target/gc_limit.h"

#include <fcntl.h>

#include "base/units.h"
#include "target/runtime_settings.h"

// The environment's numbers are hexadecimal.
static uint64_t from_environment(const struct process *process, const char *setting)
{
    static const char *const prefixes[] = {"DOTNET_", "COMPlus_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        AUTO_FREE char *name = xasprintf("%sGC%s", prefixes[i], setting);
        AUTO_FREE char *value = process_getenv(process, name);
        if (value)
            return strtoull(value, NULL, 16);
    }
    return 0;
}

static uint64_t from_configuration(const char *json, const char *setting)
{
    AUTO_FREE char *key = xasprintf("System.GC.%s", setting);
    const char *value = runtime_settings_find(json, key);
    return value ? strtoull(value, NULL, 0) : 0;
}

static uint64_t find_setting(const struct process *process, const char *json, const char *setting)
{
    uint64_t value = from_environment(process, setting);
    return value ? value : from_configuration(json, setting);
}

uint64_t gc_limit_find(const struct process *process, const struct cgroup *cgroup)
{
    SCOPED(buffer) struct buffer text = {0}, machine = {0};
    const char *json = runtime_settings_read(process, &text);
    uint64_t by_heap = find_setting(process, json, "HeapHardLimitSOH") +
                       find_setting(process, json, "HeapHardLimitLOH") +
                       find_setting(process, json, "HeapHardLimitPOH");
    uint64_t whole = by_heap ? by_heap : find_setting(process, json, "HeapHardLimit");
    uint64_t percent = find_setting(process, json, "HeapHardLimitPercent"), memory = cgroup->memory_limit;
    if (whole)
        return whole;
    if (!percent || percent >= 100)
        return memory ? MAX_OF(memory / 4 * 3, 20 * (uint64_t)MIB) : 0;
    if (!memory)
        memory = procfs_number(procfs_read(AT_FDCWD, "/proc/meminfo", &machine), "MemTotal:") * KIB;
    return memory * percent / 100;
}
