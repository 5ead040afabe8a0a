#include "analysis/sql/schema.h"

// clang-format off
#define COLUMNS(...) (const struct sql_column[]){__VA_ARGS__, {0}}

#define OCCURRENCE \
    {"time_ms", "REAL", "since the recording began"}, \
    {"thread", "INTEGER", "its id in the process's own namespace"}, \
    {"stack_id", "INTEGER", "in stacks"}
#define REQUEST_ID {"request_id", "INTEGER", "the outermost request or activity that it belongs to"}
#define OPERATION \
    {"id", "INTEGER", "unique among requests, activities and commands"}, \
    {"start_ms", "REAL", "since the recording began"}, \
    {"end_ms", "REAL", "likewise"}, \
    {"duration_ms", "REAL", "from start to end"}, \
    {"trace_id", "TEXT", "W3C's"}, \
    {"failed", "INTEGER", "1 after an exception, or with a status of 500 or more"}, \
    {"finished", "INTEGER", "0 if it was still running when the recording ended"}
#define TIME_PARTS \
    {"url", "TEXT", "with its query string"}, \
    {"status", "INTEGER", "HTTP's"}, \
    {"cpu_ms", "REAL", "on all the threads that worked for it"}, \
    {"gc_ms", "REAL", "in the pauses of collections"}, \
    {"lock_ms", "REAL", "waiting for locks"}, \
    {"database_ms", "REAL", "in database commands"}, \
    {"other_wait_ms", "REAL", "the rest of its duration"}, \
    {"http_ms", "REAL", "the part of that in outgoing calls"}, \
    {"commands", "INTEGER", "how many database commands it ran"}

const struct sql_table sql_tables[SQL_TABLE_COUNT] = {
    [SQL_EVENTS] = {"events", "every event", NULL, NULL, COLUMNS(
        OCCURRENCE,
        {"provider", "TEXT", "such as Microsoft-Windows-DotNETRuntime"},
        {"name", "TEXT", "such as GCStart"},
        {"event_id", "INTEGER", "its number within the provider"},
        {"activity", "TEXT", "the GUID of its EventSource activity"},
        {"fields", "TEXT", "a JSON object: fields ->> 'Reason'"})},
    [SQL_SAMPLES] = {"samples", "where threads were found", "cpu-sampling", NULL, COLUMNS(
        OCCURRENCE, REQUEST_ID,
        {"cpu_ms", "REAL", "the CPU time that it stands for, if it is a CPU sample of clrlens"},
        {"wall_ms", "REAL", "the time, running or waiting, if it is from the runtime's sampler"},
        {"count", "INTEGER", "samples in a row with this stack; 0 for time from a thread's accounts"})},
    [SQL_ALLOCATIONS] = {"allocations", "sampled allocations", "gc-verbose", NULL, COLUMNS(
        OCCURRENCE, REQUEST_ID,
        {"type", "TEXT", "of the object that was sampled"},
        {"bytes", "REAL", "all the allocation that it stands for"},
        {"heap", "TEXT", "small, large or pinned"})},
    [SQL_EXCEPTIONS] = {"exceptions", "each throw; an await throws again", "exceptions", NULL, COLUMNS(
        OCCURRENCE, REQUEST_ID,
        {"type", "TEXT", "with its namespace"},
        {"message", "TEXT", "as it was thrown"})},
    [SQL_STACKS] = {"stacks", "a row for each frame of each stack", "cpu-sampling", "stack_id, depth", COLUMNS(
        {"stack_id", "INTEGER", "the same in every query on this file"},
        {"depth", "INTEGER", "0 for the innermost frame"},
        {"frame_id", "INTEGER", "in frames"})},
    [SQL_FRAMES] = {"frames", "the methods in those stacks", "cpu-sampling", "frame_id", COLUMNS(
        {"frame_id", "INTEGER", "the same in every query on this file"},
        {"name", "TEXT", "as reports give it"},
        {"module", "TEXT", "its assembly or library"},
        {"is_user_code", "INTEGER", "0 for what ships with .NET"})},
    [SQL_COLLECTIONS] = {"collections", "garbage collections", "gc-collect", NULL, COLUMNS(
        {"number", "INTEGER", "counts up from the start of the process"},
        {"start_ms", "REAL", "since the recording began"},
        {"generation", "INTEGER", "0, 1 or 2"},
        {"reason", "TEXT", "such as AllocSmall or Induced"},
        {"kind", "TEXT", "blocking, background or foreground"},
        {"pause_start_ms", "REAL", "when its first pause began"},
        {"pause_ms", "REAL", "of all its pauses"},
        {"duration_ms", "REAL", "with the concurrent part"},
        {"before_bytes", "INTEGER", "the heap's size"},
        {"after_bytes", "INTEGER", "likewise"},
        {"promoted_bytes", "INTEGER", "what survived"})},
    [SQL_PAUSES] = {"pauses", "when they stopped the app: twice for a background one", "gc-collect", NULL, COLUMNS(
        {"number", "INTEGER", "of the collection"},
        {"start_ms", "REAL", "since the recording began"},
        {"end_ms", "REAL", "likewise"})},
    [SQL_REQUESTS] = {"requests", "to ASP.NET Core", "requests", "id", COLUMNS(
        OPERATION,
        {"name", "TEXT", "the method and the route"},
        TIME_PARTS)},
    [SQL_ACTIVITIES] = {"activities", "outgoing calls, and the app's own activities", "requests", "id", COLUMNS(
        OPERATION,
        {"name", "TEXT", "as the requests view gives it"},
        TIME_PARTS, REQUEST_ID,
        {"parent_id", "INTEGER", "the request or activity in which it began"},
        {"kind", "TEXT", "call or activity"})},
    [SQL_COMMANDS] = {"commands", "to a database, each once", "database", "id", COLUMNS(
        OPERATION, REQUEST_ID,
        {"statement", "TEXT", "with ? for each literal"},
        {"sql", "TEXT", "as it was sent"},
        {"source", "TEXT", "EF Core, SqlClient or the driver"},
        {"database", "TEXT", "its name"},
        {"stack_id", "INTEGER", "in stacks"})},
    [SQL_OBJECTS] = {"objects", "the reachable objects of a heap", NULL, "id", COLUMNS(
        {"id", "INTEGER", "the same in every query on this file"},
        {"address", "TEXT", "in hexadecimal"},
        {"type_id", "INTEGER", "in types"},
        {"type", "TEXT", "with its namespace"},
        {"bytes", "INTEGER", "its own"},
        {"retained_bytes", "INTEGER", "what would be freed without it"},
        {"generation", "TEXT", "0, 1, 2, large or pinned; NULL if the snapshot does not tell"},
        {"holder_id", "INTEGER", "the object before it on its shortest path from a root"},
        {"dominator_id", "INTEGER", "the nearest object that retains it"}), INPUT_HEAP},
    [SQL_TYPES] = {"types", "the types of those objects", NULL, "id", COLUMNS(
        {"id", "INTEGER", "the same in every query on this file"},
        {"name", "TEXT", "with its namespace"},
        {"module", "TEXT", "its assembly"},
        {"count", "INTEGER", "of its objects"},
        {"bytes", "INTEGER", "their own"},
        {"retained_bytes", "INTEGER", "theirs, with nothing counted twice"}), INPUT_HEAP},
    [SQL_REFERENCES] = {"refs", "each reference to an object; REFERENCES is a word of SQL's", NULL, NULL, COLUMNS(
        {"from_id", "INTEGER", "in objects; NULL for a root"},
        {"to_id", "INTEGER", "in objects"},
        {"root", "TEXT", "such as static Cache; NULL for an object"}), INPUT_HEAP},
};
// clang-format on
