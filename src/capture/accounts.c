#include "capture/accounts.h"

void accounts_init(struct accounts *accounts, struct own *own, const struct process *process)
{
    *accounts = (struct accounts){own, process, .threads = threads_create(process)};
    cgroup_init(&accounts->cgroup, process);
}

void accounts_deinit(struct accounts *accounts)
{
    cgroup_deinit(&accounts->cgroup);
    threads_destroy(accounts->threads);
}

static void record_thread(void *context, const struct thread_account *thread)
{
    struct accounts *accounts = context;
    OWN_WRITE(accounts->own, OWN_THREAD_TIMES, accounts->time_ns, {(uint64_t)thread->inner_id}, {.text = thread->name},
              {thread->cpu_ns}, {thread->system_ns}, {thread->queued_ns});
}

static void record_memory(struct accounts *accounts)
{
    const struct memory_use *use = &accounts->memory.latest;
    union own_value values[MEMORY_PARTS + 3] = {
        [MEMORY_PARTS] = {use->gc_committed_bytes}, {use->swapped_bytes}, {use->group_bytes}};
    for (int part = 0; part < MEMORY_PARTS; part++)
        values[part].integer = use->parts[part];
    own_write(accounts->own, OWN_MEMORY, accounts->time_ns, values);
}

void accounts_record(struct accounts *accounts)
{
    struct task_stat stat;
    if (!process_stat(accounts->process, &stat))
        return;
    accounts->time_ns = recorder_now_ns(accounts->own->recorder);
    threads_poll(accounts->threads, record_thread, accounts);
    struct cgroup_usage group = cgroup_usage(&accounts->cgroup);
    OWN_WRITE(accounts->own, OWN_RESOURCES, accounts->time_ns, {stat.user_ns + stat.system_ns}, {stat.resident_bytes},
              {group.memory_bytes}, {group.periods}, {group.throttled_periods}, {group.throttled_ns},
              {group.cpu_pressure_ns}, {group.memory_pressure_ns}, {group.io_pressure_ns});
    if (memory_meter_poll(&accounts->memory, accounts->process, &accounts->cgroup))
        record_memory(accounts);
}
