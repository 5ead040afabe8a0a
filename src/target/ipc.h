// The messages of the diagnostics protocol, as documentation/design-docs/ipc-protocol.md in dotnet/diagnostics gives
// them. A bad payload can kill a runtime, so every command is made here. An unknown command does no harm.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/level.h"

enum { IPC_HEADER_SIZE = 20, IPC_ADVERTISEMENT_SIZE = 34, IPC_COOKIE_SIZE = 16 };

struct provider {
    const char *name;
    uint64_t keywords;
    enum level level;
    const char *arguments; // `key=value;key=value`, or NULL
};

struct ipc_tracing {
    const struct provider *providers;
    size_t provider_count;
    uint32_t buffer_mb;
    uint64_t rundown_keywords; // what the runtime lists when the session stops, or 0
    bool blocking;             // a full buffer holds the app up, and loses nothing: .NET 11
    bool without_stacks;       // .NET 9
};

// The only choice of rundown before .NET 9.
#define IPC_USUAL_RUNDOWN UINT64_C(0x80020139)

// Each replaces `out` with a whole message.
struct error *ipc_collect_tracing(struct buffer *out, const struct ipc_tracing *tracing);
void ipc_stop_tracing(struct buffer *out, uint64_t session_id);
void ipc_resume_runtime(struct buffer *out);
void ipc_process_info(struct buffer *out);
void ipc_get_environment(struct buffer *out);
// A `value` of NULL removes the variable.
struct error *ipc_set_variable(struct buffer *out, const char *name, const char *value);

enum dump_type { DUMP_MINI = 1, DUMP_HEAP, DUMP_TRIAGE, DUMP_FULL };

struct ipc_dump {
    const char *path; // as the runtime sees it: absolute, and without %, which it would take for a pattern
    enum dump_type type;
    bool logs;          // on the process's own console
    bool reports_crash; // in PATH.crashreport.json: version 2
};

// .NET Core 3.1 knows version 1, .NET 6 version 2, and later ones version 3, which says why it failed.
enum { IPC_DUMP_NEWEST = 3 };
struct error *ipc_generate_dump(struct buffer *out, const struct ipc_dump *dump, unsigned version);

// What a refusal's payload says about a dump, or "". The caller frees it.
char *ipc_parse_dump_failure(struct cursor payload);

bool ipc_starts_session(const struct buffer *message);

// The size of the whole reply that starts with `header`, or 0 if that is not a header.
size_t ipc_reply_size(const void *header);

// Gives a whole reply's payload, or the runtime's refusal. A command that it does not know is ERROR_UNSUPPORTED.
struct error *ipc_parse_reply(const struct buffer *reply, struct cursor *out_payload);

struct ipc_process_info {
    uint64_t pid; // in its own namespace
    const uint8_t *cookie;
    struct utf16 command, system, architecture, entry_assembly, version;
};
bool ipc_parse_process_info(struct cursor payload, struct ipc_process_info *out);

// Takes one of the protocol's strings.
struct utf16 ipc_take_string(struct cursor *c);

// What a runtime says first on each connection to a port. Returns the cookie that identifies it, or NULL.
const uint8_t *ipc_parse_advertisement(const uint8_t bytes[static IPC_ADVERTISEMENT_SIZE]);
