#include "capture/cpu_meter.h"

static struct cpu_use read_process(const struct cpu_meter *meter)
{
    struct task_stat stat;
    if (!process_stat(meter->process, &stat))
        return meter->explained;
    return (struct cpu_use){.cpu_ns = (int64_t)(stat.user_ns + stat.system_ns), .system_ns = (int64_t)stat.system_ns};
}

void cpu_meter_init(struct cpu_meter *meter, const struct process *process)
{
    *meter = (struct cpu_meter){process, threads_create(process)};
    cpu_meter_read(meter, NULL, NULL);
    meter->explained = read_process(meter);
}

void cpu_meter_deinit(struct cpu_meter *meter)
{
    threads_destroy(STEAL(meter->threads));
}

static void explain(struct cpu_meter *meter, struct cpu_use use)
{
    meter->explained.cpu_ns += use.cpu_ns;
    meter->explained.system_ns += use.system_ns;
    if (meter->callback && (use.cpu_ns || use.system_ns))
        meter->callback(meter->context, &use);
}

static void on_thread(void *context, const struct thread_account *thread)
{
    explain(context, (struct cpu_use){(uint64_t)thread->inner_id, thread->name, (int64_t)thread->new_cpu_ns,
                                      (int64_t)thread->new_system_ns});
}

// The process is read first, so that what its threads do meanwhile is not taken for the time of ended ones.
void cpu_meter_read(struct cpu_meter *meter, cpu_use_callback *callback, void *context)
{
    meter->callback = callback;
    meter->context = context;
    struct cpu_use total = read_process(meter);
    threads_poll(meter->threads, on_thread, meter);
    explain(meter, (struct cpu_use){ENDED_THREADS, "", MAX_OF(total.cpu_ns - meter->explained.cpu_ns, 0),
                                    MAX_OF(total.system_ns - meter->explained.system_ns, 0)});
}
