// How a user ends a command that runs until it is told: by INT, TERM, QUIT or HUP, or with Enter at a terminal.
#pragma once
#include "base/loop.h"

struct interrupt_listener {
    void *context;
    void (*stop)(void *context, const char *reason); // the first time: "signal" or "enter"
    void (*abort)(void *context);                    // each later signal
};

struct interrupts;

// Under nohup, HUP stays ignored.
struct interrupts *interrupts_create(struct loop *loop, bool with_enter, const struct interrupt_listener *listener);
void interrupts_destroy(struct interrupts *interrupts);
DEFINE_AUTO(interrupts)

// Whether standard input is a terminal that we have in the foreground.
bool interrupts_have_keyboard(void);
