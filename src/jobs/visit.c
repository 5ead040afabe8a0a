#include "jobs/visit.h"

#include <signal.h>

#include "base/units.h"

// For a launched command to end in good order.
#define GRACE_NS (5 * NS_PER_SECOND)

struct visit {
    struct visit_listener listener;
    struct target *target;
    struct watch *nudge, *grace;

    bool has_begun, over;
    bool unwanted; // a launched command is to end with the work
    bool command_runs, command_signalled, done;
    int exit_code; // of a command that ended by itself, or -1
    struct error *failure;
};

void visit_kill_command(struct visit *visit)
{
    visit->command_signalled = true;
    target_signal_command(visit->target, SIGKILL);
}

static void on_grace_over(void *context)
{
    visit_kill_command(context);
}

// Decides what comes next, whenever something has ended.
static void settle(void *context)
{
    struct visit *visit = context;
    if (!visit->over || visit->done)
        return;
    if (!visit->command_runs) {
        visit->done = true;
        watch_enable(visit->grace, false);
        visit->listener.done(visit->listener.context, STEAL(visit->failure));
    } else if (visit->unwanted && !visit->command_signalled) {
        visit->command_signalled = true;
        target_signal_command(visit->target, SIGTERM);
        watch_schedule(visit->grace, GRACE_NS);
    }
}

void visit_end(struct visit *visit, struct error *err, bool app_ended)
{
    if (visit->over)
        error_destroy(err);
    else
        visit->failure = err;
    visit->over = true;
    visit->unwanted |= !app_ended;
    watch_schedule(visit->nudge, 0);
}

bool visit_interrupt(struct visit *visit)
{
    visit->unwanted = true;
    if (visit->has_begun && !visit->over)
        return true;
    visit_end(visit, error_create(ERROR_UNREACHABLE, "stopped before the recording began"), false);
    return false;
}

static void on_failed(void *context, struct error *err)
{
    visit_end(context, err, false);
}

static void on_found(void *context, struct runtime *runtime)
{
    struct visit *visit = context;
    if (visit->over)
        return;
    struct error *err = visit->listener.found(visit->listener.context, runtime);
    visit->has_begun = !err;
    if (err)
        on_failed(visit, err);
}

static void on_command_ended(void *context, int exit_code)
{
    struct visit *visit = context;
    visit->command_runs = false;
    if (!visit->unwanted)
        visit->exit_code = exit_code;
    if (visit->has_begun) { // the app may outlive a script that started it, and is then followed to its own end
        watch_schedule(visit->nudge, 0);
        return;
    }
    visit_end(visit, target_explain_absence(visit->target, exit_code), true);
}

struct error *visit_create(struct loop *loop, const struct target_spec *spec, const struct visit_listener *listener,
                           struct visit **out)
{
    struct visit *visit = NEW(struct visit);
    *visit = (struct visit){
        .listener = *listener,
        .nudge = watch_timer(loop, settle, visit),
        .grace = watch_timer(loop, on_grace_over, visit),
        .command_runs = spec->launch.command != NULL,
        .exit_code = -1,
    };
    struct target_listener ours = {visit, on_found, on_failed, on_command_ended, listener->messenger};
    struct error *err = target_create(loop, spec, &ours, &visit->target);
    if (err)
        visit_destroy(visit);
    else
        *out = visit;
    return err;
}

void visit_destroy(struct visit *visit)
{
    if (!visit)
        return;
    target_destroy(visit->target);
    watch_destroy(visit->nudge);
    watch_destroy(visit->grace);
    error_destroy(visit->failure);
    free(visit);
}

bool visit_exit_code(const struct visit *visit, int *out)
{
    *out = MAX_OF(visit->exit_code, 0);
    return visit->exit_code >= 0;
}
