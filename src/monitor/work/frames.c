#include "monitor/work/frames.h"

#include "base/text.h"
#include "capture/session.h"
#include "decode/code_events.h"
#include "decode/layouts.h"

// Without the maps from IL to native code, which are half of a rundown and name nothing.
#define NAMES_KEYWORDS (IPC_USUAL_RUNDOWN & ~UINT64_C(0x20000))

enum { BUFFER_MB = 256, TOKEN_OFFSET = 28, MODULE_PATH_OFFSET = 24 };

struct listing {
    struct frames *frames;
    struct work *work;
    struct session *session;
    struct arena arena;
    struct buffer text;
};

void frames_deinit(struct frames *frames)
{
    array_deinit(&frames->all);
    map_deinit(&frames->modules);
    interner_deinit(&frames->names);
}

void frames_want(struct frames *frames, struct cursor stack)
{
    while (cursor_left(&stack) >= sizeof(uint64_t))
        *array_push(&frames->all) =
            (struct frame){cursor_u64(&stack), 0, 0, "UnknownModule", "UnknownClass", "UnknownFunction", ""};
}

static int compare_frames(const void *a, const void *b)
{
    return COMPARE(((const struct frame *)a)->address, ((const struct frame *)b)->address);
}

// The index of the first frame at or above `address`.
static size_t search(const struct frames *frames, uint64_t address)
{
    return array_first_where(&frames->all, it->address >= address);
}

const struct frame *frames_find(const struct frames *frames, uint64_t address)
{
    return &frames->all.items[search(frames, address)];
}

static const char *keep(struct frames *frames, const char *text)
{
    return interner_text(&frames->names, interner_add_text(&frames->names, text));
}

// A return address lies behind its call, which may be the method's last instruction.
static void take_method(struct listing *listing, struct cursor payload)
{
    struct frames *frames = listing->frames;
    struct code_range code;
    if (!code_events_parse_method(payload, &listing->text, &code))
        return;
    cursor_skip(&payload, TOKEN_OFFSET);
    uint32_t token = cursor_u32(&payload);
    for (size_t i = search(frames, code.start); i < frames->all.count; i++) {
        struct frame *frame = &frames->all.items[i];
        if (frame->address - code.start > code.size)
            break;
        if (frame->address - code.start < code.size || !frame->module_id)
            *frame = (struct frame){frame->address,
                                    code.module_id,
                                    token,
                                    frame->module,
                                    keep(frames, code.method.type),
                                    keep(frames, code.method.name),
                                    keep(frames, method_parameters(code.method))};
    }
}

static void take_module(struct listing *listing, struct cursor payload)
{
    uint64_t id = cursor_u64(&payload);
    cursor_skip(&payload, MODULE_PATH_OFFSET - sizeof id);
    listing->text.size = 0;
    text_put_utf16(&listing->text, cursor_utf16z(&payload));
    *map_at(&listing->frames->modules, id) =
        interner_add_text(&listing->frames->names, text_basename(buffer_text(&listing->text)));
}

static void on_type(void *context, struct event_type *type)
{
    layouts_describe(type, &((struct listing *)context)->arena);
}

static void on_event(void *context, const struct event *event)
{
    if (event->type->known == EVENT_METHOD_AT_END)
        take_method(context, event_payload(event));
    else if (event->type->known == EVENT_MODULE_AT_END)
        take_module(context, event_payload(event));
}

static void on_ended(void *context, struct error *err)
{
    work_end(((struct listing *)context)->work, error_wrap(err, "cannot list the methods of the process"));
}

// The runtime lists its methods when a session ends, whatever that session was for.
struct error *frames_name(struct frames *frames, struct work *work)
{
    static const struct provider nothing = {"Clrlens-Nothing", 0, LEVEL_CRITICAL};
    if (!frames->all.count)
        return NULL;
    array_sort(&frames->all, compare_frames);
    size_t kept = 1;
    array_each (frame, &frames->all)
        if (frame->address != frames->all.items[kept - 1].address)
            frames->all.items[kept++] = *frame;
    frames->all.count = kept;

    struct listing listing = {frames, work};
    struct session_listener listener = {
        &listing, {&listing, .type = on_type, .event = on_event}, NULL, NULL, on_ended,
    };
    TRY(session_create(work->loop, work->runtime->channel,
                       &(struct ipc_tracing){&nothing, 1, BUFFER_MB, NAMES_KEYWORDS}, work->spec.timeout_ns, &listener,
                       &listing.session));
    session_stop(listing.session);
    struct error *err = work_wait(work);
    session_destroy(listing.session);
    arena_deinit(&listing.arena);
    buffer_deinit(&listing.text);
    array_each (frame, &frames->all) {
        uint32_t name = (uint32_t)map_get(&frames->modules, frame->module_id);
        frame->module = name ? interner_text(&frames->names, name) : frame->module;
    }
    return err;
}

bool frame_is_hidden(const struct frame *frame)
{
    static const char *const types[] = {
        "System.Runtime.EH",
        "System.ThrowHelper",
        "System.Runtime.ExceptionServices.ExceptionDispatchInfo",
        "System.Runtime.CompilerServices.TaskAwaiter",
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t size = strlen(types[i]);
        if (strncmp(frame->type, types[i], size) == 0 && (!frame->type[size] || frame->type[size] == '`'))
            return true;
    }
    return false;
}

// From "(int32,class System.Func`2<a,b>)".
static void put_parameters(const char *signature, struct json *json)
{
    json_open(json, '[');
    int depth = 0;
    for (const char *at = signature, *start = at + 1; *at; at++) {
        depth += (strchr("(<[", *at) != NULL) - (strchr(")>]", *at) != NULL);
        if (depth > 1 || (depth == 1 && *at != ','))
            continue;
        start += text_starts_with(start, "value class ") ? strlen("value ") : 0;
        start += text_starts_with(start, "class ") ? strlen("class ") : 0;
        if (at > start)
            json_string_sized(json, start, (size_t)(at - start));
        start = at + 1;
    }
    json_close(json, ']');
}

void frames_put_stack(const struct frames *frames, uint64_t thread, const char *name, struct cursor stack,
                      bool with_parameters, struct json *json)
{
    json_open(json, '{');
    json_integer_member(json, "threadId", (int64_t)thread);
    json_text_member(json, "threadName", name);
    json_key(json, "frames");
    json_open(json, '[');
    while (cursor_left(&stack) >= sizeof(uint64_t)) {
        const struct frame *frame = frames_find(frames, cursor_u64(&stack));
        json_open(json, '{');
        json_text_member(json, "methodName", frame->method);
        json_integer_member(json, "methodToken", frame->token);
        if (with_parameters) {
            json_key(json, "parameterTypes");
            put_parameters(frame->signature, json);
        }
        json_text_member(json, "typeName", frame->type);
        json_text_member(json, "moduleName", frame->module);
        json_text_member(json, "moduleVersionId", "00000000-0000-0000-0000-000000000000"); // no event tells it
        json_bool_member(json, "hidden", frame_is_hidden(frame));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
