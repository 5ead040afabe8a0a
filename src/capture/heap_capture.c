#include "capture/heap_capture.h"

#include <errno.h>

#include "base/units.h"
#include "capture/aot_image.h"
#include "capture/session.h"
#include "decode/collections.h"
#include "decode/heap_walk.h"
#include "decode/keywords.h"
#include "decode/layouts.h"

enum {
    KEYWORD_TYPE = 0x80000,
    KEYWORD_HEAP_DUMP = 0x100000,
    KEYWORD_SURVIVAL = 0x400000,     // for the ranges of the generations
    KEYWORD_HEAP_COLLECT = 0x800000, // starting a session with this is what asks for the walk
    KEYWORD_TYPE_NAMES = 0x1000000,
    RUNDOWN_MODULES = 0x108,
};

// The watching session needs a buffer only for its rundown, which before .NET 9 lists every method too.
enum { RUNDOWN_BUFFER_MB = 32 };

// The runtime answers before the session's streaming thread runs, and a thread cannot begin during a collection: asked
// at once, the walk would go unread to its end. No event tells when that thread is there.
#define HEAD_START_NS (100 * NS_PER_MS)

// The sessions begin in this order, and `watching` ends last.
struct heap_capture {
    struct loop *loop;
    struct channel *channel;
    struct heap_capture_limits limits;
    heap_capture_callback *ended;
    void *context;

    struct session *watching, *listening, *asking;
    struct trace *watched, *heard;
    const struct collections *collections;
    struct heap_walk *walk;
    struct aot_image *aot; // or NULL
    bool has_walked, has_heard_all;
    struct watch *head_start;
    struct watch *nudge; // ends the capture from outside a session's callbacks
    struct error *failure;
    int64_t asked_ns, walked_ns; // or 0
};

// One that the app itself asks for in these moments cannot be told from ours.
static struct heap_pauses sum_pauses(const struct collections *collections)
{
    struct heap_pauses pauses = {0};
    array_each (collection, &collections->all) {
        if (collection_is_induced(collection)) {
            pauses.total_ns += collection->pause_ns;
            pauses.count++;
        }
    }
    return pauses;
}

struct error *heap_capture_check(const struct heap_capture *capture)
{
    uint64_t most = capture->limits.most_objects;
    if (!most || heap_walk_progress(capture->walk) <= most)
        return NULL;
    return error_hint(error_create(ERROR_PARTIAL,
                                   "the snapshot was given up: the heap has more than the %s objects that clrlens can "
                                   "hold in the memory that it shares with the process",
                                   format_count((int64_t)most).text),
                      "run clrlens outside the process's container; or take it earlier, while the heap is smaller");
}

static void conclude(void *context)
{
    struct heap_capture *capture = context;
    struct heap_capture_result result = {.pauses = heap_capture_pauses(capture)};
    struct error *err = capture->failure ? STEAL(capture->failure) : heap_capture_check(capture);
    if (!err) {
        trace_finish(capture->watched);
        trace_finish(capture->heard);
        result.pauses = sum_pauses(capture->collections);
        err = heap_walk_finish(capture->walk, &result.graph);
    }
    if (err && err->kind == ERROR_INPUT) {
        error_destroy(err);
        err = error_hint(error_create(ERROR_UNREACHABLE, "the runtime did not walk its heap"),
                         "it cannot while it waits at its start, or is still starting; try again once it runs");
    }
    capture->ended(capture->context, err, &result);
}

static void end(struct heap_capture *capture, struct error *err)
{
    if (capture->failure || capture->has_heard_all) // the process may well exit once we have all
        error_destroy(err);
    else
        capture->failure = err;
    if (capture->failure && capture->failure->kind == ERROR_UNREACHABLE && capture->listening)
        capture->failure->kind = ERROR_PARTIAL; // it had begun
    watch_schedule(capture->nudge, 0);
}

static struct error *ended_early(struct error *err)
{
    if (err && err->errnum != ECONNRESET && err->errnum != ECONNREFUSED && err->errnum != EPIPE)
        return err;
    error_destroy(err);
    return error_create(ERROR_PARTIAL, "the process ended during the snapshot");
}

static void ignore_event(void *context, const struct event *event)
{
    (void)context;
    (void)event;
}

// The answer means that the walk is over. Stopping flushes its last events, which an idle runtime would sit on for
// long. Before .NET 10 every change of sessions collects again while the asking one is there, and walks again if
// anybody listens, so the listener goes first.
static void on_walked(void *context)
{
    struct heap_capture *capture = context;
    capture->has_walked = true;
    capture->walked_ns = clock_monotonic_ns();
    session_stop(capture->listening);
}

static void on_asking_ended(void *context, struct error *err)
{
    struct heap_capture *capture = context;
    if (err || !capture->has_heard_all)
        end(capture, ended_early(err));
    else
        session_stop(capture->watching);
}

static void ask(void *context)
{
    struct heap_capture *capture = context;
    capture->asked_ns = clock_monotonic_ns();
    struct provider provider = {RUNTIME_PROVIDER, KEYWORD_HEAP_COLLECT, LEVEL_VERBOSE};
    struct session_listener listener = {capture, {.event = ignore_event}, on_walked, NULL, on_asking_ended};
    struct error *err = session_create(capture->loop, capture->channel, &(struct ipc_tracing){&provider, 1, 1}, 0,
                                       &listener, &capture->asking);
    if (err)
        end(capture, err);
}

static void on_listening(void *context)
{
    watch_schedule(((struct heap_capture *)context)->head_start, HEAD_START_NS);
}

static void on_listening_ended(void *context, struct error *err)
{
    struct heap_capture *capture = context;
    if (err || !capture->has_walked) {
        end(capture, ended_early(err));
        return;
    }
    capture->has_heard_all = true;
    session_stop(capture->asking);
}

static void on_watching(void *context)
{
    struct heap_capture *capture = context;
    struct provider provider = {RUNTIME_PROVIDER,
                                KEYWORD_GC | KEYWORD_TYPE | KEYWORD_HEAP_DUMP | KEYWORD_SURVIVAL | KEYWORD_TYPE_NAMES,
                                LEVEL_VERBOSE};
    struct session_listener listener = {capture, trace_sink(capture->heard), on_listening, NULL, on_listening_ended};
    struct error *err =
        session_create(capture->loop, capture->channel, &(struct ipc_tracing){&provider, 1, capture->limits.buffer_mb},
                       0, &listener, &capture->listening);
    if (err)
        end(capture, err);
}

static void on_watching_ended(void *context, struct error *err)
{
    end(context, ended_early(err));
}

static struct method name_type(void *image, uint64_t method_table)
{
    return aot_image_type(image, method_table);
}

struct error *heap_capture_create(struct loop *loop, const struct runtime *runtime, struct heap_capture_limits limits,
                                  heap_capture_callback *ended, void *context, struct heap_capture **out)
{
    struct heap_capture *capture = NEW(struct heap_capture);
    *capture = (struct heap_capture){loop,
                                     runtime->channel,
                                     limits,
                                     ended,
                                     context,
                                     .watched = trace_create(),
                                     .heard = trace_create(),
                                     .head_start = watch_timer(loop, ask, capture),
                                     .nudge = watch_timer(loop, conclude, capture)};
    capture->collections = collections_listen(capture->watched);
    capture->walk = heap_walk_listen(capture->heard);
    heap_walk_listen_for_modules(capture->walk, capture->watched);
    capture->aot = aot_image_create(&runtime->process);
    if (capture->aot)
        heap_walk_name_types(capture->walk, (struct type_namer){capture->aot, name_type, aot_image_lack(capture->aot)});

    struct provider provider = {RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL};
    struct ipc_tracing tracing = {&provider, 1, MAX_OF(limits.buffer_mb, RUNDOWN_BUFFER_MB), RUNDOWN_MODULES};
    struct session_listener listener = {capture, trace_sink(capture->watched), on_watching, NULL, on_watching_ended};
    struct error *err = session_create(loop, capture->channel, &tracing, 0, &listener, &capture->watching);
    if (err)
        heap_capture_destroy(capture);
    else
        *out = capture;
    return err;
}

void heap_capture_destroy(struct heap_capture *capture)
{
    if (!capture)
        return;
    trace_destroy(capture->watched);
    trace_destroy(capture->heard);
    session_destroy(capture->listening);
    session_destroy(capture->asking);
    session_destroy(capture->watching);
    aot_image_destroy(capture->aot);
    watch_destroy(capture->head_start);
    watch_destroy(capture->nudge);
    error_destroy(capture->failure);
    free(capture);
}

uint32_t heap_capture_progress(const struct heap_capture *capture)
{
    return heap_walk_progress(capture->walk);
}

struct heap_pauses heap_capture_pauses(const struct heap_capture *capture)
{
    if (!capture->asked_ns)
        return (struct heap_pauses){0};
    int64_t end_ns = capture->has_walked ? capture->walked_ns : clock_monotonic_ns();
    return (struct heap_pauses){end_ns - capture->asked_ns, 1, .is_bound = true};
}
