// The doctor's examination: reads any files that we know, alone or together, and says what is wrong.
//
// Making the recordings is a task of its own: see jobs/doctor_visit.h.
#pragma once
#include "analysis/findings/finding.h"
#include "analysis/view.h"

struct doctor_request {
    struct name_list paths; // traces, stack files, counter files, heap snapshots and dumps
    bool redact;            // leave out the messages of exceptions
    bool is_transient;      // the files are about to be removed, so the commands of findings record anew

    const struct process_state *state; // of the live process, if a deep visit has looked; or NULL
    const char *remote;                // for the commands of findings: `--monitor URL -p PID`, or NULL
    const char *sysroot, *dac;         // for dumps, as in inspect/clr.h

    // Of a deep visit.
    int64_t paused_ns; // so far
    int pausable_pid;  // of the process, if it still runs and may be paused once more, to name a leaking field; or 0
};

// The report is that of findings_report, with the warnings about the files.
struct error *doctor_examine(const struct doctor_request *request, struct report **out);

// What the signs in those files call for, of enum follow_up.
struct error *doctor_follow_ups(struct name_list paths, unsigned *out);
