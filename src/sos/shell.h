// The commands of `dump analyze`, which have SOS's names and options. This is all that a front end needs.
#pragma once
#include <signal.h>

#include "base/output.h"
#include "inspect/clr.h"

struct shell_options {
    struct output *output;
    struct messenger messenger;
    const volatile sig_atomic_t *is_interrupted; // a long command gives up when this is set
};

struct shell;

// `clr` and the options' pointers outlive the shell.
struct shell *shell_create(struct clr *clr, const struct shell_options *options);
void shell_destroy(struct shell *shell);
DEFINE_AUTO(shell)

// Runs one line, and flushes what it printed. After an error the shell is ready for the next.
struct error *shell_execute(struct shell *shell, const char *line);

// Whether it was told to exit.
bool shell_is_over(const struct shell *shell);

// Appends each word that could stand last in `line`, a command or one of its options, with a blank behind it.
void shell_complete(const char *line, struct buffer *out);
