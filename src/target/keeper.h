// The keeper: a process between clrlens and a command that it launches, so that nothing is ever left suspended.
//
// Every runtime that descends from the command waits at our port before it starts, and waits forever if the port has
// gone. The keeper adopts those descendants and lives as long as any of them. Once clrlens has ended, in whatever way,
// it serves the port and resumes all who come. If the keeper itself is killed, the command dies with it.
#pragma once
#include <signal.h>
#include <stdbool.h>

struct keeper_orders {
    char *const *command;
    bool show_output;  // otherwise it is discarded, and Ctrl+C is left to clrlens
    bool stdout_taken; // by the recording, so the command's goes to standard error
    bool stdin_taken;  // by clrlens, so the command gets an input that stays silent

    const char *folder, *port_path; // the keeper removes both
    int listener;
    int control;       // a packet socket: signal numbers for the command come in, and reports go out
    sigset_t old_mask; // for the command
};

struct keeper_report {
    pid_t started; // the command's pid, in a report of its own
    int errnum;    // or why the command could not be run
    int exit_code; // or how it ended, as a shell gives it
};

// Call in a new child, with all signals blocked.
_Noreturn void keeper_run(const struct keeper_orders *orders);
