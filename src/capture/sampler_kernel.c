// CPU samples from the kernel's timers, which interrupt a thread wherever it is and stop no other.
#include "base/units.h"
#include "capture/address_space.h"
#include "capture/cpu_meter.h"
#include "capture/cpu_writer.h"
#include "capture/sampler.h"

// The accounts tell the time in the kernel where we may not sample it. Elsewhere a reading only forgets ended threads.
#define NEEDED_READING_NS (250 * NS_PER_MS)
#define IDLE_READING_NS (10 * NS_PER_SECOND)

// A record gets its time a moment before it can be read.
#define IN_FLIGHT_NS (2 * NS_PER_MS)

struct kernel_sampler {
    struct sampler sampler;
    struct sampler_site site;
    struct recorder *recorder;
    struct perf *perf;
    struct cpu_writer writer;
    struct cpu_meter meter;
    struct address_space *space; // NULL until the start
    int64_t period_ns, drained_ns, read_ns;
    uint64_t samples;
    int64_t used_ns, labelled_ns; // by the accounts, and how much of it was written from them
};

static void on_sample(void *context, const struct perf_sample *sample)
{
    struct kernel_sampler *self = context;
    int64_t time_ns = sample->time_ns - recorder_origin_ns(self->recorder);
    self->samples++;
    cpu_writer_add(&self->writer, (struct cpu_stretch){(uint64_t)threads_inner_id(self->meter.threads, sample->thread),
                                                       address_space_translate(self->space, sample), self->period_ns,
                                                       time_ns, time_ns});
}

static void on_mapped(void *context, const struct mapping *mapping)
{
    address_space_map(((struct kernel_sampler *)context)->space, mapping);
}

static void on_use(void *context, const struct cpu_use *use)
{
    struct kernel_sampler *self = context;
    self->used_ns += use->cpu_ns;
    if (perf_status(self->perf).sees_kernel)
        return;
    cpu_writer_add_label(&self->writer, use->thread, OWN_FRAME_KERNEL, self->drained_ns, use->system_ns);
    self->labelled_ns += use->system_ns;
}

static void gather(struct kernel_sampler *self, int64_t until_ns, int64_t reading_interval_ns)
{
    uint64_t lost = perf_status(self->perf).lost;
    perf_drain(self->perf, recorder_origin_ns(self->recorder) + until_ns,
               &(struct perf_listener){self, on_sample, on_mapped});
    if (perf_status(self->perf).lost != lost) // news of mappings may be among it
        address_space_survey(self->space);
    if (until_ns - self->read_ns >= reading_interval_ns) {
        cpu_meter_read(&self->meter, on_use, self);
        self->read_ns = until_ns;
    }
    self->drained_ns = until_ns;
}

static void start(struct sampler *sampler)
{
    struct kernel_sampler *self = (struct kernel_sampler *)sampler;
    self->drained_ns = self->read_ns = recorder_now_ns(self->recorder);
    perf_enable(self->perf, true);
    cpu_meter_init(&self->meter, self->site.process);
    self->space = address_space_create(self->site.process, &self->writer.frames);
    address_space_survey(self->space);
}

static void tick(struct sampler *sampler, bool has_names)
{
    (void)has_names;
    struct kernel_sampler *self = (struct kernel_sampler *)sampler;
    gather(self, recorder_now_ns(self->recorder) - IN_FLIGHT_NS,
           perf_status(self->perf).sees_kernel ? IDLE_READING_NS : NEEDED_READING_NS);
    cpu_writer_settle(&self->writer, self->drained_ns);
}

PRINTF(3, 4) static void notice(const struct kernel_sampler *self, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);
    self->site.notice(self->site.context, code, message);
}

static void report_losses(const struct kernel_sampler *self)
{
    enum { NOTABLE_PERIODS = 100 };
    struct perf_status status = perf_status(self->perf);
    int64_t missing_ns = self->used_ns - self->labelled_ns - (int64_t)(self->samples + status.lost) * self->period_ns;
    bool misses_time = missing_ns > MAX_OF(self->used_ns / 10, NOTABLE_PERIODS * self->period_ns);
    if (misses_time && status.was_full && !status.threads_left_out) { // the accounts tell what the kernel has not
        status.lost += (uint64_t)(missing_ns / self->period_ns);
        misses_time = false;
    }
    if (status.lost)
        notice(self, "lost-samples",
               "%s CPU samples (%.1f%%) were lost, because the kernel's buffer was full, so CPU times are too low. "
               "Record with a lower --frequency, or allow more locked memory (`ulimit -l`)",
               format_count((int64_t)status.lost).text,
               100 * (double)status.lost / (double)(status.lost + self->samples));
    if (status.threads_left_out)
        notice(self, "unsampled-threads",
               "%s threads were not sampled, for want of file descriptors. Raise the limit with `ulimit -n`",
               format_count((int64_t)status.threads_left_out).text);
    else if (misses_time)
        notice(self, "unsampled-time",
               "the samples miss %s of the process's %s of CPU time, as they do where threads end within a sampling "
               "period. A higher --frequency catches more",
               format_duration(missing_ns).text, format_duration(self->used_ns).text);
}

static void stop(struct sampler *sampler)
{
    struct kernel_sampler *self = (struct kernel_sampler *)sampler;
    perf_enable(self->perf, false);
    if (!self->space)
        return;
    if (recorder_has_begun(self->recorder))
        gather(self, recorder_now_ns(self->recorder), 0);
    cpu_writer_settle(&self->writer, INT64_MAX);
    report_losses(self);
}

static void destroy(struct sampler *sampler)
{
    struct kernel_sampler *self = (struct kernel_sampler *)sampler;
    perf_destroy(self->perf);
    address_space_destroy(self->space);
    cpu_meter_deinit(&self->meter);
    cpu_writer_deinit(&self->writer);
    free(self);
}

struct error *sampler_create_kernel(const struct sampler_site *site, bool may_omit_threads, struct sampler **out)
{
    uint32_t frequency_hz = site->feeds->plan->frequency_hz;
    AUTO(perf) struct perf *perf = NULL;
    TRY(perf_create(site->process, NS_PER_SECOND / frequency_hz, &perf));
    if (perf_status(perf).threads_left_out && !may_omit_threads)
        return error_hint(error_create(ERROR_UNREACHABLE, "we may not open a file for each thread and CPU"),
                          "raise the limit with `ulimit -n`");

    struct kernel_sampler *self = NEW(struct kernel_sampler);
    self->sampler = (struct sampler){start, tick, stop, destroy, .source = "kernel", .frequency_hz = frequency_hz};
    if (!perf_status(perf).sees_kernel)
        self->sampler.note = xstrdup("to see which code causes it, record as root or with the capability PERFMON");
    self->site = *site;
    self->recorder = site->feeds->recorder;
    cpu_writer_init(&self->writer, self->recorder, !site->feeds->plan->samples);
    self->perf = STEAL(perf);
    self->period_ns = NS_PER_SECOND / frequency_hz;
    *out = &self->sampler;
    return NULL;
}
