// The client's side of the dotnet-monitor API, for our monitor and for Microsoft's.
//
// It is for commands: each call runs the loop until it has its answer. Text from the monitor is as untrusted as any.
#pragma once
#include "base/arena.h"
#include "net/http_client.h"

// Our monitor's reply to /process has the version of .NET here, since Microsoft's schema allows no further member.
#define MONITOR_RUNTIME_HEADER "Clrlens-Runtime-Version"

struct monitor_access {
    const char *url;
    const char *token;         // or NULL
    const char *ca_path, *pin; // as tls_trust_create takes them
    int64_t timeout_ns;        // for each short answer
};

struct remote_process {
    int64_t pid;
    char *uid, *name;
    bool is_default;
    char *app, *assembly, *command, *runtime; // after monitor_client_survey, where the monitor knows them
};

struct monitor_client {
    struct loop *loop;
    const char *url; // without a slash at its end
    const char *token;
    struct tls_trust *trust;
    int64_t timeout_ns;
    bool is_clrlens;
    ARRAY(struct remote_process) processes;
    struct arena arena;
};

// Asks who the monitor is, and which processes it has.
struct error *monitor_client_open(struct loop *loop, const struct monitor_access *access, struct monitor_client **out);
void monitor_client_destroy(struct monitor_client *client);
DEFINE_AUTO(monitor_client)

// Asks about each process.
struct error *monitor_client_survey(struct monitor_client *client);

// By pid if that is not 0, else by the app's or the process's name if that is not NULL, else the default or only one.
struct error *monitor_client_choose(struct monitor_client *client, int64_t pid, const char *name,
                                    const struct remote_process **out);

// A call about `process`, for the caller to complete and start. `query` may be NULL. The result lasts as long as the
// client.
struct http_call_options monitor_client_prepare(struct monitor_client *client, const char *route,
                                                const struct remote_process *process, const char *query);

// The call that ends in good order the operation whose response this is. Its `url` is NULL if it names none.
struct http_call_options monitor_client_prepare_stop(struct monitor_client *client,
                                                     const struct http_response *response);

// NULL for a 200, and otherwise the monitor's refusal with the next step.
struct error *monitor_client_check(const struct monitor_client *client, const struct http_response *response);
