#include "capture/profiles.h"

#include "base/text.h"
#include "decode/layouts.h"

#define SAMPLER                                               \
    {                                                         \
        SAMPLER_PROVIDER, 0xf00000000000, LEVEL_INFORMATIONAL \
    }

// A leading `-` turns off the properties that would otherwise be copied unasked, the connection among them.
#define COMMAND_FIELDS                                                                                     \
    ":-Command.CommandText;Command.CommandType;Command.Connection.Database;Command.Connection.DataSource;" \
    "ConnectionId\n"
#define SQL_CLIENT(assembly)                                                                    \
    "SqlClientDiagnosticListener/" assembly ".WriteCommandBefore@Activity1Start" COMMAND_FIELDS \
    "SqlClientDiagnosticListener/" assembly ".WriteCommandAfter@Activity1Stop:-ConnectionId\n"  \
    "SqlClientDiagnosticListener/" assembly ".WriteCommandError@Activity1Stop:-ConnectionId;Exception.Message\n"
#define ENTITY_FRAMEWORK(event) "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command." event
#define DRIVER(source) "[AS]" source "/Stop:-DisplayName;Duration;Status;TraceId;SpanId;ParentSpanId;Tags.*Enumerate\n"

// clang-format off
static const char database_arguments[] =
    "FilterAndPayloadSpecs=\""
    SQL_CLIENT("System.Data.SqlClient")
    SQL_CLIENT("Microsoft.Data.SqlClient")
    ENTITY_FRAMEWORK("CommandExecuting@Activity2Start") COMMAND_FIELDS
    ENTITY_FRAMEWORK("CommandExecuted@Activity2Stop") ":-ConnectionId\n"
    ENTITY_FRAMEWORK("CommandError@Activity2Stop") ":-ConnectionId;Exception.Message\n"
    DRIVER("Npgsql")
    DRIVER("MySqlConnector")
    DRIVER("connector-net")
    DRIVER("Oracle.ManagedDataAccess.Core")
    "\"";
// clang-format on

const struct recording_profile recording_profiles[] = {
    {
        .name = DEFAULT_PROFILE,
        .description = "where CPU time goes, plus the cheap events: GC, contention, exceptions, thread pool (default)",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC | KEYWORD_CONTENTION | KEYWORD_THREADING, LEVEL_INFORMATIONAL}},
        .samples_cpu = true,
        .with_cheap_exceptions = true,
    },
    {
        .name = "wall",
        .description = "the stack of every managed thread, running or waiting",
        .view = "wall",
        .providers = {SAMPLER},
    },
    {
        .name = "dotnet-sampled-thread-time",
        .description = "the same as wall, under Microsoft's name",
        .view = "wall",
        .providers = {SAMPLER},
    },
    {
        .name = "gc-collect",
        .description = "each garbage collection, at almost no cost",
        .view = "gc",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL},
                      {PRIVATE_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL}},
    },
    {
        .name = "gc-verbose",
        .description = "each garbage collection, sampled allocations with their stacks, handles and exceptions",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC | KEYWORD_GC_HANDLE | KEYWORD_EXCEPTION, LEVEL_VERBOSE}},
    },
    {
        .name = "dotnet-common",
        .description = "GC, assembly loading, JIT, exceptions and thread pool, without samples",
        .providers = {{RUNTIME_PROVIDER, 0x100003801d, LEVEL_INFORMATIONAL}},
    },
    {
        .name = "database",
        .description = "the commands of SqlClient, Entity Framework, Npgsql, MySQL and Oracle; no connection strings",
        .view = "events",
        .providers = {{"System.Threading.Tasks.TplEventSource", 0x80, LEVEL_INFORMATIONAL},
                      {DIAGNOSTIC_SOURCE_PROVIDER, 0x3, LEVEL_VERBOSE, database_arguments}},
        .hides_connection_strings = true,
    },
    {
        .name = "contention",
        .description = "each wait for a lock, with its stack and its length",
        .view = "events",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL}},
    },
    {
        .name = "exceptions",
        .description = "each exception with its stack, however many there are",
        .view = "events",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_EXCEPTION, LEVEL_ERROR}},
    },
    {0},
};

struct error *profiles_find(const char *name, const struct recording_profile **out)
{
    struct suggestion near = {.typed = name};
    for (*out = recording_profiles; (*out)->name; ++*out) {
        if (text_same((*out)->name, name))
            return NULL;
        suggestion_offer(&near, (*out)->name);
    }
    struct error *err = error_create(ERROR_INPUT, "there is no profile '%s'", name);
    return near.best ? error_hint(err, "did you mean %s?", near.best)
                     : error_hint(err, "`clrlens trace list-profiles` lists them");
}
