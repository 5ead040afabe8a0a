// A process, as /proc describes it.
#pragma once
#include "base/array.h"
#include "target/identity.h"
#include "target/procfs.h"

// A zeroed one stands for a process outside our pid namespace, about which every question below fails.
struct process {
    pid_t pid;
    pid_t inner_pid; // what it calls itself
    struct owner owner;
    struct task_stat stat; // when it was read
    char *command;         // its arguments, quoted for a shell
    char *program;         // the first of them
    char *entry;           // the .dll that `dotnet` runs, or else the program
    char *name;            // the app's: "Orders.Api" for `dotnet Orders.Api.dll`
    char *runtime;         // the version of .NET, or NULL while it is unknown
};

// False if there is no such process. A thread's id stands for its process.
bool process_init(struct process *process, pid_t pid);
void process_deinit(struct process *process);

// Sets `command`, `program`, `entry` and `name` from arguments that each end in a zero byte.
void process_set_arguments(struct process *process, const char *arguments, size_t size);

// Opens /proc/PID/`name`, as its owner if need be. Returns -1 with errno set.
int process_open(const struct process *process, const char *name, int flags);

// As procfs_read.
const char *process_read(const struct process *process, const char *name, struct buffer *out);

// Where the link /proc/PID/`name` leads, or NULL. The caller frees it.
char *process_link(const struct process *process, const char *name);

// Its present state. False once it has ended, even if another has its pid.
bool process_stat(const struct process *process, struct task_stat *out);

// A variable of the environment that it began with, or NULL. The caller frees it.
char *process_getenv(const struct process *process, const char *name);

int64_t process_age_ns(const struct process *process);
bool process_descends_from(const struct process *process, pid_t ancestor);

// Whether `name` is the app's, the program's or the process's, in any letter case.
bool process_is_named(const struct process *process, const char *name);

struct process_list {
    struct process *items;
    size_t count, capacity;
};

// Every process but ours that has several threads, as each runtime does, in the order of their pids.
void process_list_init(struct process_list *list);
void process_list_deinit(struct process_list *list);
