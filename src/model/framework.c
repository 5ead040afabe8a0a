#include "model/framework.h"

#include <strings.h>

bool method_is_users(struct method method)
{
    // Each stands for itself and for what follows it behind a dot.
    static const char *const frameworks[] = {"System", "Microsoft", "mscorlib", "netstandard"};
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        size_t size = strlen(frameworks[i]);
        if (strncasecmp(method.module, frameworks[i], size) == 0 &&
            (!method.module[size] || method.module[size] == '.'))
            return false;
    }
    return method.kind == METHOD_MANAGED && *method.module && strcmp(method.type, "dynamicClass") != 0;
}

uint32_t profile_innermost_users(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack; at; at = stack_table_node(&profile->stacks, at).caller)
        if (method_is_users(method_table_get(&profile->methods, stack_table_node(&profile->stacks, at).frame)))
            return at;
    return stack;
}
