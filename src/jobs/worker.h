// Runs one task in a process of its own, so that no input and no target can end a server or make it grow.
//
// The process is this binary executed again with other arguments. It gets SIGTERM when its parent dies, on which every
// command ends, and the kernel picks it first when memory runs out. Each worker has a process group of its own.
#pragma once
#include "base/buffer.h"
#include "base/loop.h"

enum { WORKER_PASSED_FD = 3 };

// Nothing here is needed once worker_create has returned.
struct worker_options {
    const char *const *arguments; // without the program's name, and ending in NULL: {"report", path, "cpu", NULL}
    const char *program;          // another program, sought on PATH; or NULL for this one
    const char *folder;           // where it runs; or NULL for here
    const struct buffer *input;   // its standard input; or NULL for none
    int passed_fd;                // becomes its WORKER_PASSED_FD; or 0 for none
    uint64_t memory_bytes;        // of heap; or 0 for no limit
    int64_t time_ns;              // after which it is cancelled; or 0 for no limit
};

// Each comes from the loop. Only `ended` is required, and only it may destroy the worker.
struct worker_listener {
    void *context;
    void (*output)(void *context, const void *data, size_t size); // its standard output, as it comes
    void (*line)(void *context, const char *text);                // each line of its standard error, which is untrusted
    // The last call, after all output. Takes over `err`, which is NULL for exit code 0. Its kind is the exit code where
    // that is one, and its words and hint are those that the command printed. Its errnum is ECANCELED after
    // worker_cancel, ETIMEDOUT for the limit on time and ENOMEM for that on memory. `exit_code` is as a shell gives it.
    void (*ended)(void *context, struct error *err, int exit_code);
};

struct worker;
struct error *worker_create(struct loop *loop, const struct worker_options *options,
                            const struct worker_listener *listener, struct worker **out);

// Kills one that still runs. worker_cancel lets it remove its temporary files first.
void worker_destroy(struct worker *worker);

// Back-pressure: while its output is not read, the worker waits once the pipe is full, and `ended` does not come.
void worker_set_paused(struct worker *worker, bool paused);

// SIGTERM ends a recording in good order, with the rest of its output.
void worker_signal(struct worker *worker, int number);

// Wants no more output: hangs up, asks it to end, and kills it if it has not within some seconds. `ended` follows.
void worker_cancel(struct worker *worker);

// Replaces the limit on time, counting from now.
void worker_limit_time(struct worker *worker, int64_t time_ns);

// For a server that is the first process of its container, and so inherits every orphan: waits for those that have
// ended. Call it now and then.
void worker_reap_orphans(void);
