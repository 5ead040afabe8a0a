#include "cli/interrupts.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

// `timeout` and `sudo` deliver one signal twice: to us, and to our process group.
#define ECHO_NS (100 * NS_PER_MS)

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};

struct interrupts {
    struct interrupt_listener listener;
    struct watch *signals[COUNT_OF(stopping_signals)], *keyboard;
    int64_t stopped_ns;
};

bool interrupts_have_keyboard(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static void stop(struct interrupts *interrupts, const char *reason)
{
    interrupts->stopped_ns = clock_monotonic_ns();
    watch_destroy(STEAL(interrupts->keyboard));
    interrupts->listener.stop(interrupts->listener.context, reason);
}

static void on_signal(void *context)
{
    struct interrupts *interrupts = context;
    if (!interrupts->stopped_ns)
        stop(interrupts, "signal");
    else if (clock_monotonic_ns() - interrupts->stopped_ns > ECHO_NS)
        interrupts->listener.abort(interrupts->listener.context);
}

// A read from the background would stop us, with the sessions open.
static void on_keyboard(void *context)
{
    struct interrupts *interrupts = context;
    char typed[256];
    ssize_t size = interrupts_have_keyboard() ? read(STDIN_FILENO, typed, sizeof typed) : 0;
    if (size <= 0)
        watch_destroy(STEAL(interrupts->keyboard));
    else if (memchr(typed, '\n', (size_t)size) || memchr(typed, '\r', (size_t)size))
        stop(interrupts, "enter");
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct interrupts *interrupts_create(struct loop *loop, bool with_enter, const struct interrupt_listener *listener)
{
    struct interrupts *interrupts = NEW(struct interrupts);
    interrupts->listener = *listener;
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        if (stopping_signals[i] != SIGHUP || !is_ignored(SIGHUP))
            interrupts->signals[i] = watch_signal(loop, stopping_signals[i], on_signal, interrupts);
    if (with_enter)
        interrupts->keyboard = watch_readable(loop, STDIN_FILENO, on_keyboard, interrupts);
    return interrupts;
}

void interrupts_destroy(struct interrupts *interrupts)
{
    if (!interrupts)
        return;
    for (size_t i = 0; i < COUNT_OF(interrupts->signals); i++)
        watch_destroy(interrupts->signals[i]);
    watch_destroy(interrupts->keyboard);
    free(interrupts);
}
