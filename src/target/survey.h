// The .NET processes that can be seen from here, in containers too.
#pragma once
#include "target/channel.h"
#include "target/process.h"

struct candidate {
    struct process process; // of one outside our pid namespace, only `inner_pid` is known until it is asked
    struct endpoint endpoint;
    struct error *obstacle; // why it cannot be reached, or NULL
};

void candidate_deinit(struct candidate *candidate);

// The pid by which the user knows it.
static inline pid_t candidate_pid(const struct candidate *candidate)
{
    return candidate->process.pid ? candidate->process.pid : candidate->process.inner_pid;
}

struct survey {
    struct candidate *items;
    size_t count, capacity;
};

// Looks at /proc and at sockets. Sends nothing to any process.
void survey_init(struct survey *survey);
void survey_deinit(struct survey *survey);

// Asks all at once who they are, on a loop of its own. Those that do not answer in time get an obstacle.
struct error *survey_ask(struct survey *survey, int64_t timeout_ns);

// Processes outside our pid namespace have no name until they are asked, and asking uses their endpoints up.
struct error *survey_name_foreigners(struct survey *survey);

// Completes `process` from the outcome of ipc_process_info, and takes over `err`. Fails only if no runtime answered.
struct error *survey_learn(struct process *process, struct error *err, const struct reply *reply);

// Why this process would not answer, if its state shows that.
struct error *survey_check_running(const struct process *process);
