#include "model/framework.h"

#include <strings.h>

// Each family stands for itself and for what follows it behind a dot.
static bool is_among(const char *module, const char *const *families, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(families[i]);
        if (strncasecmp(module, families[i], size) == 0 && (!module[size] || module[size] == '.'))
            return true;
    }
    return false;
}

bool method_is_users(struct method method)
{
    static const char *const frameworks[] = {"System", "Microsoft", "mscorlib", "netstandard"};
    return !is_among(method.module, frameworks, COUNT_OF(frameworks)) && method.kind == METHOD_MANAGED &&
           *method.module && strcmp(method.type, "dynamicClass") != 0;
}

bool module_is_library(const char *module)
{
    static const char *const libraries[] = {
        "Autofac",          "AutoMapper",  "AWSSDK", "Azure",          "Castle",     "Confluent",   "Dapper",
        "FluentValidation", "FSharp.Core", "Google", "Grpc",           "log4net",    "MassTransit", "MediatR",
        "MessagePack",      "MongoDB",     "MySql",  "MySqlConnector", "Newtonsoft", "NLog",        "Npgsql",
        "OpenTelemetry",    "Oracle",      "Polly",  "protobuf-net",   "RabbitMQ",   "Serilog",     "SQLitePCLRaw",
        "StackExchange",
    };
    return is_among(module, libraries, COUNT_OF(libraries));
}

uint32_t profile_innermost_users(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack; at; at = stack_table_node(&profile->stacks, at).caller)
        if (method_is_users(method_table_get(&profile->methods, stack_table_node(&profile->stacks, at).frame)))
            return at;
    return stack;
}
