// The agent: records the processes of its machine on schedules, for a hub, for Pyroscope or for both. It listens on
// nothing.
//
//     hub ◀─ liaison ─▶ timetable ─▶ census ─▶ crew ─▶ recording ─▶ courier ─▶ hub, Pyroscope
#pragma once
#include "fleet/agent/courier.h"

// What is pointed to is borrowed for the agent's life.
struct agent_options {
    struct hub_address hub;             // or zeroed
    struct pyroscope_address pyroscope; // or zeroed
    const char *name;                   // to enrol under; or NULL for this machine's
    const struct fields *labels;
    const struct assignment *schedule; // beside the hub's; or NULL
    const char *folder;                // for the spool and the schedules
    int64_t spool_bytes;
    unsigned parallel;
    struct messenger messenger;

    // Called once, from the loop: after agent_stop, or when the hub refuses the token. Takes over `err`.
    void (*done)(void *context, struct error *err);
    void *context;
};

struct agent;
struct error *agent_create(struct loop *loop, const struct agent_options *options, struct agent **out);
void agent_destroy(struct agent *agent);
DEFINE_AUTO(agent)

// Ends the recordings in good order, and gives them some seconds to be sent. What is not stays in the spool.
void agent_stop(struct agent *agent);
