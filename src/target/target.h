// Gets hold of the runtime that the user names, in any of the four ways: by pid, by name, through a diagnostic port or
// by launching a command.
#pragma once
#include "base/messenger.h"
#include "target/launch.h"

// At most one way is given. With none, the only .NET process is meant. Text is borrowed for the target's life.
struct target_spec {
    int64_t pid;
    const char *name;
    const char *port; // PATH[,listen|,connect], from our side
    struct launch_options launch;
    int64_t timeout_ns;      // for each answer of the runtime
    struct channel *channel; // with `pid`: that process waits at its start, at the caller's own port
};

// A runtime that has answered. It may be suspended: whoever asked for it resumes it.
struct runtime {
    struct channel *channel;
    struct process process; // `name` and `command` are always set
    bool unborn;            // it is known not to have run any code yet
};

// A runtime that is not waiting, or is too old to, takes no harm.
void runtime_resume(struct runtime *runtime, int64_t timeout_ns);

// Refuses to launch a command that nobody will resume.
struct error *target_check_resume(const struct target_spec *spec, bool resumes);

// Each comes at most once, from the loop, and none may destroy the target.
struct target_listener {
    void *context;
    void (*found)(void *context, struct runtime *runtime); // which lives as long as the target
    void (*failed)(void *context, struct error *err);      // takes over `err`; in place of `found`
    void (*command_ended)(void *context, int exit_code);   // whether or not a runtime was found
    struct messenger messenger;
};

struct target;
struct error *target_create(struct loop *loop, const struct target_spec *spec, const struct target_listener *listener,
                            struct target **out);
void target_destroy(struct target *target);

// Why a launched command has ended without a runtime having been found.
struct error *target_explain_absence(const struct target *target, int exit_code);

// Signals a launched command, and its app if that is another process. Never one that we only attached to.
void target_signal_command(struct target *target, int number);
