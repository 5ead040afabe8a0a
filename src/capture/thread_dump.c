#include "capture/thread_dump.h"

#include <math.h>

#include "base/units.h"
#include "capture/aot_image.h"
#include "capture/session.h"
#include "decode/code_events.h"
#include "decode/layouts.h"
#include "target/threads.h"

#define SHORTEST_SAMPLE_NS (10 * NS_PER_MS)

// Without the maps from IL to native code, which are half of a rundown and name nothing.
#define NAMES_KEYWORDS (IPC_USUAL_RUNDOWN & ~UINT64_C(0x20000))

enum { BUFFER_MB = 256, PAYLOAD_MANAGED = 2 };

struct dumped {
    struct thread_state state;
    struct event_stack stack;
    unsigned samples;
};

struct thread_dump {
    struct loop *loop;
    struct runtime *runtime;
    struct thread_dump_options options;
    struct thread_dump_listener listener;
    struct threads *accounts;
    int64_t polled_ns, window_ns;
    struct session *session;
    struct watch *begin, *enough, *deadline;
    bool has_samples, is_patient; // which it becomes when a short session has brought none
    ARRAY(struct dumped) threads;
    struct map numbers; // thread -> index + 1
    struct arena arena;
    struct buffer scratch;
};

static struct dumped *find_thread(struct thread_dump *dump, uint64_t id)
{
    uint64_t *number = map_at(&dump->numbers, id);
    if (!*number) {
        *array_push(&dump->threads) = (struct dumped){{id, "", "", .cpu_percent = NAN}};
        *number = dump->threads.count;
    }
    return &dump->threads.items[*number - 1];
}

// The letters are those of proc(5).
static const char *state_name(char letter)
{
    switch (letter) {
    case 'R':
        return "running";
    case 'S':
        return "sleeping";
    case 'D':
        return "in I/O";
    case 'T':
    case 't':
        return "stopped";
    default:
        return "ending";
    }
}

static void on_account(void *context, const struct thread_account *account)
{
    struct thread_dump *dump = context;
    struct thread_state *thread = &find_thread(dump, (uint64_t)account->inner_id)->state;
    int64_t used_ns = (int64_t)account->cpu_ns - thread->cpu_ns;
    thread->name = arena_strdup(&dump->arena, account->name);
    thread->state = state_name(account->state);
    thread->cpu_ns = (int64_t)account->cpu_ns;
    if (dump->window_ns)
        thread->cpu_percent = fmin(100 * (double)used_ns / (double)dump->window_ns, 100);
    else if (dump->options.measure_ns)
        thread->cpu_percent = 0;
}

static void poll_accounts(struct thread_dump *dump)
{
    int64_t now_ns = clock_monotonic_ns();
    dump->window_ns = dump->polled_ns ? now_ns - dump->polled_ns : 0;
    dump->polled_ns = now_ns;
    threads_poll(dump->accounts, on_account, dump);
}

// A thread's first sample ever may say by chance that it is in managed code, so the second one counts.
static void take_sample(struct thread_dump *dump, const struct event *event)
{
    struct dumped *thread = find_thread(dump, event->thread);
    const struct event_stack *stack = event->stack;
    if (thread->samples == 2 || !stack->depth)
        return;
    thread->stack.frames = arena_copy(&dump->arena, stack->frames, stack->depth * sizeof *stack->frames);
    thread->stack.depth = stack->depth;
    thread->state.in_native = !event->payload_size || event->payload[0] != PAYLOAD_MANAGED;
    dump->has_samples |= ++thread->samples == 2;
}

static void on_type(void *context, struct event_type *type)
{
    layouts_describe(type, &((struct thread_dump *)context)->arena);
}

static void on_event(void *context, const struct event *event)
{
    struct thread_dump *dump = context;
    if (event->type->known == EVENT_THREAD_SAMPLE)
        take_sample(dump, event);
    else if (dump->options.names && code_events_wants(event->type))
        code_events_note(dump->options.names, 0, event, &dump->scratch);
}

static void stop_sampling(void *context)
{
    session_stop(((struct thread_dump *)context)->session);
}

static void on_started(void *context)
{
    struct thread_dump *dump = context;
    int64_t sample_ns = dump->options.sample_ns ? dump->options.sample_ns : SHORTEST_SAMPLE_NS;
    watch_schedule(dump->deadline, sample_ns + dump->options.timeout_ns);
    if (!dump->is_patient)
        watch_schedule(dump->enough, sample_ns);
}

static void on_heard(void *context)
{
    struct thread_dump *dump = context;
    if (dump->is_patient && dump->has_samples)
        stop_sampling(dump);
}

static void add_aot_method(void *names, const struct code_range *code)
{
    AUTO_FREE char *file = xasprintf("%s.dll", code->method.module);
    code_map_add_module(names, code->module_id, file);
    code_map_add(names, CODE_PRESENT, 0, code);
}

static void name_from_symbols(struct thread_dump *dump)
{
    struct aot_image *image = aot_image_create(&dump->runtime->process);
    if (aot_image_lack(image))
        messenger_say(&dump->options.messenger, MESSAGE_WARNING, "%s", aot_image_lack(image));
    for (size_t i = 0; image && i < dump->threads.count; i++)
        aot_image_meet(image, &dump->threads.items[i].stack, add_aot_method, dump->options.names);
    aot_image_destroy(image);
}

static void end(struct thread_dump *dump, struct error *err)
{
    session_destroy(STEAL(dump->session));
    watch_enable(dump->enough, false);
    watch_enable(dump->deadline, false);
    if (!err && dump->options.names)
        name_from_symbols(dump);
    for (size_t i = 0; i < dump->threads.count && !err; i++)
        dump->listener.thread(dump->listener.context, &dump->threads.items[i].state, &dump->threads.items[i].stack);
    dump->listener.done(dump->listener.context,
                        error_wrap(err, "cannot take the stacks of %s", dump->runtime->process.name));
}

static void on_deadline(void *context)
{
    struct thread_dump *dump = context;
    struct error *err = error_create(ERROR_UNREACHABLE, "the runtime did not give them within %s",
                                     format_duration(dump->options.timeout_ns).text);
    end(dump,
        error_hint(err, "it cannot while a collection runs, or while the process is stopped; --timeout waits longer"));
}

static void open_session(struct thread_dump *dump);

// On a crowded machine the sampler's thread may not have had its turn.
static void on_ended(void *context, struct error *err)
{
    struct thread_dump *dump = context;
    if (err || dump->has_samples || dump->is_patient) {
        end(dump, err || dump->has_samples ? err : error_create(ERROR_UNREACHABLE, "the process has ended"));
        return;
    }
    session_destroy(STEAL(dump->session));
    watch_enable(dump->enough, false);
    dump->is_patient = true;
    open_session(dump);
}

static void open_session(struct thread_dump *dump)
{
    static const struct provider sampler = {SAMPLER_PROVIDER, 0, LEVEL_INFORMATIONAL};
    struct ipc_tracing tracing = {&sampler, 1, BUFFER_MB, dump->options.names ? NAMES_KEYWORDS : 0};
    struct session_listener listener = {
        dump, {dump, .type = on_type, .event = on_event}, on_started, on_heard, on_ended,
    };
    struct error *err = session_create(dump->loop, dump->runtime->channel, &tracing, dump->options.timeout_ns,
                                       &listener, &dump->session);
    if (err)
        end(dump, err);
}

// The accounts come first, since sampling wakes and stops the threads.
static void begin(void *context)
{
    struct thread_dump *dump = context;
    poll_accounts(dump);
    open_session(dump);
}

struct thread_dump *thread_dump_create(struct loop *loop, struct runtime *runtime,
                                       const struct thread_dump_options *options,
                                       const struct thread_dump_listener *listener)
{
    struct thread_dump *dump = NEW(struct thread_dump);
    *dump = (struct thread_dump){
        .loop = loop,
        .runtime = runtime,
        .options = *options,
        .listener = *listener,
        .accounts = threads_create(&runtime->process),
        .begin = watch_timer(loop, begin, dump),
        .enough = watch_timer(loop, stop_sampling, dump),
        .deadline = watch_timer(loop, on_deadline, dump),
    };
    if (options->measure_ns)
        poll_accounts(dump);
    watch_schedule(dump->begin, options->measure_ns);
    return dump;
}

void thread_dump_destroy(struct thread_dump *dump)
{
    if (!dump)
        return;
    session_destroy(dump->session);
    threads_destroy(dump->accounts);
    watch_destroy(dump->begin);
    watch_destroy(dump->enough);
    watch_destroy(dump->deadline);
    array_deinit(&dump->threads);
    map_deinit(&dump->numbers);
    arena_deinit(&dump->arena);
    buffer_deinit(&dump->scratch);
    free(dump);
}
