// The small text files of /proc and /sys, as proc(5) describes them.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

// Replaces `out` with the file `name` under the descriptor `folder`. Returns its text, or NULL with errno set.
const char *procfs_read(int folder, const char *name, struct buffer *out);

// The same for an open file, from its start.
const char *procfs_reread(int fd, struct buffer *out);

// What follows `key` on the line that starts with it, or "". `text` may be NULL.
const char *procfs_field(const char *text, const char *key);
uint64_t procfs_number(const char *text, const char *key);

// From a status file: the id in the innermost pid namespace, or `otherwise`.
pid_t procfs_inner_id(const char *status, pid_t otherwise);

// A stat file, of a process or a thread.
struct task_stat {
    char name[32];
    char state;
    pid_t parent;
    uint64_t user_ns, system_ns;
    uint64_t start_ticks; // since boot
    uint64_t resident_bytes;
};
bool procfs_parse_stat(const char *text, struct task_stat *out);

int64_t procfs_ticks_to_ns(uint64_t ticks);
