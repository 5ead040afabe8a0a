// `--monitor URL`: a command's work, done by a monitor beside the process.
#pragma once
#include "cli/access.h"
#include "jobs/record.h"
#include "net/monitor_client.h"

struct remote_args {
    const char *url;
    struct access_args access;
};
extern const struct option_spec remote_options[];

// clang-format off
#define REMOTE_GROUPS(offset) \
    {"Through a monitor", remote_options, offset}, {NULL, access_options, (offset) + offsetof(struct remote_args, access)}
// clang-format on

// Also if only the other options are given, so that they are not passed over.
bool remote_is_wanted(const struct remote_args *args);

// Refuses a launched command, and any option that is not in `usable`, which ends in REMOTE_USABLE.
#define REMOTE_USABLE "monitor", "token-file", "ca", "pin", "process-id", "name", "timeout", NULL
struct error *remote_check_options(const struct command *command, const void *args, const char *const *usable,
                                   const struct target_spec *spec);

struct remote {
    struct loop *loop;
    struct monitor_client *client;
    const struct remote_process *process;
    bool was_stopped; // by the user
    bool kept_part;   // of a recording that failed
};

// The second also chooses the process. Call remote_deinit after an error too.
struct error *remote_init(struct remote *remote, const struct remote_args *args);
struct error *remote_attach(struct remote *remote, const struct remote_args *args, const struct target_spec *spec);
void remote_deinit(struct remote *remote);

struct remote_artifact {
    const char *noun;     // "snapshot"
    const char *route;    // "gcdump"
    const char *query;    // or NULL
    const char *json;     // a body to post, or NULL
    const char *path;     // as output_open takes it
    int64_t limit_ns;     // or 0
    bool is_recording;    // Ctrl+C ends it in good order, and a part of it is kept
    const char *activity; // for the line of progress, in place of all other words; or NULL
};

struct error *remote_save(struct remote *remote, const struct remote_artifact *artifact);

// Takes the request, the path, the duration and the buffer's size. With `activity`, only that is said.
struct error *remote_record(struct remote *remote, const struct record_options *options, const char *activity);

// The options that lead to the same process again, for a shell. The caller frees them.
char *remote_describe(const struct remote *remote, const struct remote_args *args);
void remote_suggest_report(const char *path);
