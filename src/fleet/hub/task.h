// Work on recordings, which the hub leaves to workers: a folder of its own, with the recordings under the names that
// people know them by, and one command of clrlens that runs there. Only a few run at once.
#pragma once
#include "fleet/hub/state.h"

#define TASK_FOLDER "work"

struct task_queue;
struct task_queue *task_queue_create(struct hub *hub);

// After every task.
void task_queue_destroy(struct task_queue *queue);

// Those that run or wait.
size_t task_queue_length(const struct task_queue *queue);

// Whether to refuse another. Each task that waits holds a connection, which check-ins need too.
bool task_queue_is_full(const struct task_queue *queue);

struct task;
struct task *task_create(struct hub *hub);

// Ends it, wherever it has got to, and removes its folder.
void task_destroy(struct task *task);

// These add a file, from the store or from `path`, and return its name in the task's folder: `name`, made harmless.
// A profile's begins with its id, because all that agents send have one name.
const char *task_add_profile(struct task *task, int64_t id, const char *object, const char *name);
const char *task_add_file(struct task *task, const char *path, const char *name);

// Adds words to the command, up to a NULL. A task without any only fetches its files.
void task_add_words(struct task *task, ...) __attribute__((sentinel));

// Called once, from the loop. Takes over `err`. `exit_code` is the worker's, or -1 if it did not get to run.
typedef void task_done(void *context, struct error *err, int exit_code);

// One that a person waits for goes first.
void task_start(struct task *task, bool is_urgent, task_done *done, void *context);

// Of a file in the task's folder. The caller frees it.
char *task_path(const struct task *task, const char *name);

// Removes what crashes have left in `folder`: the files, and folders of files, that have not changed for so long.
void task_sweep(const char *folder, int64_t age_seconds);
