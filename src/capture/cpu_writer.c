#include "capture/cpu_writer.h"

#include "base/units.h"
#include "decode/layouts.h"

// A stretch that starts this soon after the last is joined to it, since timers jitter.
#define JOINED_NS NS_PER_MS

// How far mirrors may run ahead of the clock. Only threads that have ended, which share a track, can outrun it for
// long.
#define LONGEST_LEAD_NS (500 * NS_PER_MS)

struct cpu_track {
    uint64_t thread;
    int64_t end_ns;
};

// A sampler makes few events, and none while the recorder is congested.
static void ignore_pause(void *context, bool paused)
{
    (void)context;
    (void)paused;
}

void cpu_writer_init(struct cpu_writer *writer, struct recorder *recorder, bool with_mirrors)
{
    static const struct event_field fields[] = {{"CpuNs", FIELD_U64}, {"Samples", FIELD_U32}, {"ShiftNs", FIELD_I64}};
    static const struct event_type sample = {.provider = SAMPLER_PROVIDER,
                                             .name = "CpuSample",
                                             .id = OWN_CPU_SAMPLE_ID,
                                             .level = 4,
                                             .fields = fields,
                                             .field_count = COUNT_OF(fields)};
    static const struct event_type mirror = {
        .provider = SAMPLER_PROVIDER, .name = "", .level = 4, .keywords = OWN_MIRROR_KEYWORDS};
    *writer = (struct cpu_writer){recorder,
                                  {recorder},
                                  {.set_paused = ignore_pause},
                                  recorder_define(recorder, &sample),
                                  with_mirrors ? recorder_define(recorder, &mirror) : 0};
    writer->guard = with_mirrors ? mirror_guard_create(&writer->frames, writer->mirror_type) : NULL;
    recorder_attach(recorder, &writer->source);
}

void cpu_writer_deinit(struct cpu_writer *writer)
{
    mirror_guard_destroy(writer->guard);
    recorder_detach(writer->recorder, &writer->source);
    own_frames_deinit(&writer->frames);
    array_deinit(&writer->tracks);
    map_deinit(&writer->track_numbers);
}

static void write_mirror(struct cpu_writer *writer, uint64_t thread, int64_t time_ns, struct event_stack *stack,
                         uint32_t state)
{
    struct event event = {.stack = stack, .payload = (uint8_t *)&state, .payload_size = sizeof state, .thread = thread};
    if (writer->mirror_type)
        recorder_add(writer->recorder, writer->mirror_type, time_ns, &event);
}

static void write_idle(struct cpu_writer *writer, const struct cpu_track *track)
{
    uint64_t idle = own_frames_address(&writer->frames, OWN_FRAME_IDLE);
    write_mirror(writer, track->thread, track->end_ns, &(struct event_stack){&idle, 1}, MIRROR_IDLE);
}

static struct cpu_track *find_track(struct cpu_writer *writer, uint64_t thread, int64_t start_ns)
{
    uint64_t *number = map_at(&writer->track_numbers, thread);
    if (!*number) {
        *array_push(&writer->tracks) = (struct cpu_track){thread, start_ns};
        *number = writer->tracks.count;
    }
    return &writer->tracks.items[*number - 1];
}

// Puts the stretch on its thread's track, and returns where.
static int64_t lay(struct cpu_writer *writer, struct cpu_stretch *stretch)
{
    struct cpu_track *track = find_track(writer, stretch->thread, stretch->start_ns);
    if (stretch->start_ns > track->end_ns + JOINED_NS) {
        write_idle(writer, track);
        track->end_ns = stretch->start_ns;
    }
    int64_t laid_ns = track->end_ns;
    write_mirror(writer, track->thread, laid_ns, &stretch->stack, MIRROR_RUNNING);
    track->end_ns = MIN_OF(laid_ns + stretch->cpu_ns, recorder_now_ns(writer->recorder) + LONGEST_LEAD_NS);
    return laid_ns;
}

void cpu_writer_add(struct cpu_writer *writer, struct cpu_stretch stretch)
{
    bool has_true_place = stretch.seen_ns && stretch.seen_ns == stretch.start_ns;
    stretch.start_ns = MAX_OF(stretch.start_ns, writer->source.settled_ns);
    int64_t time_ns = MAX_OF(stretch.seen_ns ? stretch.seen_ns : stretch.start_ns, writer->source.settled_ns);
    int64_t laid_ns = lay(writer, &stretch);
    struct __attribute__((packed)) {
        int64_t cpu_ns;
        uint32_t samples;
        int64_t shift_ns;
    } payload = {stretch.cpu_ns, stretch.seen_ns != 0, has_true_place ? 0 : laid_ns - time_ns};
    struct event event = {.stack = &stretch.stack,
                          .payload = (uint8_t *)&payload,
                          .payload_size = sizeof payload,
                          .thread = stretch.thread};
    recorder_add(writer->recorder, writer->sample_type, time_ns, &event);
}

void cpu_writer_add_label(struct cpu_writer *writer, uint64_t thread, struct method label, int64_t start_ns,
                          int64_t cpu_ns)
{
    if (cpu_ns <= 0)
        return;
    uint64_t frame = own_frames_address(&writer->frames, label);
    cpu_writer_add(writer, (struct cpu_stretch){thread, {&frame, 1}, cpu_ns, start_ns});
}

void cpu_writer_settle(struct cpu_writer *writer, int64_t time_ns)
{
    size_t kept = 0;
    map_clear(&writer->track_numbers);
    array_each (track, &writer->tracks) {
        if (track->end_ns < time_ns - JOINED_NS) {
            write_idle(writer, track);
        } else {
            writer->tracks.items[kept++] = *track;
            *map_at(&writer->track_numbers, track->thread) = kept;
        }
    }
    writer->tracks.count = kept;
    writer->source.settled_ns = MAX_OF(writer->source.settled_ns, time_ns - JOINED_NS);
    recorder_heard(writer->recorder, &writer->source);
}
