#include "target/ipc.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"

static const char magic[14] = "DOTNET_IPC_V1";

// The command set, then the command.
enum command_code {
    GENERATE_DUMP = 0x0101,
    STOP_TRACING = 0x0201,
    COLLECT_TRACING_2 = 0x0203,
    COLLECT_TRACING_4 = 0x0205,
    COLLECT_TRACING_6 = 0x0207,
    RESUME_RUNTIME = 0x0401,
    GET_ENVIRONMENT = 0x0402,
    SET_VARIABLE = 0x0403,
    PROCESS_INFO_2 = 0x0404,
    REPLY_OK = 0xff00,
};

enum { FORMAT_NETTRACE = 1, SESSION_STREAMING = 0, BUFFERING_BLOCK = 1 };

static void begin(struct buffer *out, enum command_code code)
{
    out->size = 0;
    buffer_put(out, magic, sizeof magic);
    buffer_put_u16(out, IPC_HEADER_SIZE);
    buffer_put_u8(out, code >> 8);
    buffer_put_u8(out, code & 0xff);
    buffer_put_u16(out, 0);
}

static void end(struct buffer *out)
{
    memcpy(out->data + sizeof magic, &(uint16_t){(uint16_t)out->size}, sizeof(uint16_t));
}

// A count of UTF-16 units, the terminator among them, and then the units.
static void put_string(struct buffer *out, const char *text)
{
    SCOPED(buffer) struct buffer units = {0};
    if (text && *text)
        text_encode_utf16z(&units, text);
    buffer_put_u32(out, (uint32_t)(units.size / 2));
    buffer_put(out, units.data, units.size);
}

struct utf16 ipc_take_string(struct cursor *c)
{
    struct cursor units = cursor_split(c, 2 * (size_t)cursor_u32(c));
    return cursor_utf16z(&units);
}

static struct error *put_providers(struct buffer *out, const struct ipc_tracing *tracing, bool with_filters)
{
    buffer_put_u32(out, (uint32_t)tracing->provider_count);
    for (size_t i = 0; i < tracing->provider_count; i++) {
        const struct provider *provider = &tracing->providers[i];
        if (!*provider->name || provider->level > LEVEL_VERBOSE)
            return error_create(ERROR_INPUT, "a provider needs a name, and a level from 0 to 5");
        buffer_put_u64(out, provider->keywords);
        buffer_put_u32(out, provider->level);
        put_string(out, provider->name);
        put_string(out, provider->arguments);
        if (with_filters) { // a list of event ids to deny, which is empty
            buffer_put_u8(out, false);
            buffer_put_u32(out, 0);
        }
    }
    return NULL;
}

// Takes the oldest command that can say what is wanted.
struct error *ipc_collect_tracing(struct buffer *out, const struct ipc_tracing *tracing)
{
    if (!tracing->provider_count || !tracing->buffer_mb)
        return error_create(ERROR_INPUT, "a session needs a provider and a buffer");
    bool usual =
        (!tracing->rundown_keywords || tracing->rundown_keywords == IPC_USUAL_RUNDOWN) && !tracing->without_stacks;
    enum command_code code = tracing->blocking ? COLLECT_TRACING_6 : usual ? COLLECT_TRACING_2 : COLLECT_TRACING_4;

    begin(out, code);
    if (code == COLLECT_TRACING_6)
        buffer_put_u32(out, SESSION_STREAMING);
    buffer_put_u32(out, tracing->buffer_mb);
    buffer_put_u32(out, FORMAT_NETTRACE);
    if (code == COLLECT_TRACING_2) {
        buffer_put_u8(out, tracing->rundown_keywords != 0);
    } else {
        buffer_put_u64(out, tracing->rundown_keywords);
        buffer_put_u8(out, !tracing->without_stacks);
    }
    TRY(put_providers(out, tracing, code == COLLECT_TRACING_6));
    if (code == COLLECT_TRACING_6)
        buffer_put_u32(out, BUFFERING_BLOCK);
    if (out->size > UINT16_MAX)
        return error_hint(error_create(ERROR_INPUT, "the providers do not fit into the runtime's limit of 64 KiB"),
                          "name fewer of them, or shorten their arguments");
    end(out);
    return NULL;
}

bool ipc_starts_session(const struct buffer *message)
{
    const uint8_t *code = (const uint8_t *)message->data + sizeof magic + 2;
    return code[0] == STOP_TRACING >> 8 && code[1] != (STOP_TRACING & 0xff);
}

void ipc_stop_tracing(struct buffer *out, uint64_t session_id)
{
    begin(out, STOP_TRACING);
    buffer_put_u64(out, session_id);
    end(out);
}

void ipc_resume_runtime(struct buffer *out)
{
    begin(out, RESUME_RUNTIME);
}

void ipc_process_info(struct buffer *out)
{
    begin(out, PROCESS_INFO_2);
}

struct error *ipc_generate_dump(struct buffer *out, const struct ipc_dump *dump, unsigned version)
{
    enum { FLAG_LOG = 1, FLAG_CRASH_REPORT = 4 };
    if (*dump->path != '/' || strlen(dump->path) >= PATH_MAX || strchr(dump->path, '%'))
        return error_create(ERROR_INPUT, "a runtime cannot write to %s", dump->path);
    begin(out, GENERATE_DUMP + version - 1);
    put_string(out, dump->path);
    buffer_put_u32(out, dump->type);
    buffer_put_u32(out, (dump->logs ? FLAG_LOG : 0) | (dump->reports_crash ? FLAG_CRASH_REPORT : 0));
    end(out);
    return NULL;
}

void ipc_get_environment(struct buffer *out)
{
    begin(out, GET_ENVIRONMENT);
}

struct error *ipc_set_variable(struct buffer *out, const char *name, const char *value)
{
    begin(out, SET_VARIABLE);
    put_string(out, name);
    put_string(out, value);
    if (!*name || strchr(name, '=') || out->size > UINT16_MAX)
        return error_create(ERROR_INPUT,
                            "a variable needs a name without =, and with its value has to fit into 64 KiB");
    end(out);
    return NULL;
}

char *ipc_parse_dump_failure(struct cursor payload)
{
    struct buffer text = {0};
    cursor_u32(&payload); // the HRESULT
    text_put_utf16(&text, ipc_take_string(&payload));
    return buffer_detach(&text);
}

size_t ipc_reply_size(const void *header)
{
    struct cursor c = cursor_over(header, IPC_HEADER_SIZE);
    cursor_skip(&c, sizeof magic);
    size_t size = cursor_u16(&c);
    return memcmp(header, magic, sizeof magic) == 0 && size >= IPC_HEADER_SIZE ? size : 0;
}

static struct error *refusal(uint32_t hresult)
{
    static const struct {
        uint32_t hresult;
        enum error_kind kind;
        const char *meaning;
    } known[] = {
        {0x80131385, ERROR_UNSUPPORTED, "it does not know the command"},
        {0x80131515, ERROR_UNSUPPORTED, "it does not support the command"},
        {0x80131384, ERROR_UNREACHABLE, "it could not decode the command"},
        {0x8013135b, ERROR_UNREACHABLE, "it has not finished starting"},
        {0x80070057, ERROR_UNREACHABLE, "an argument is invalid"},
        {0x80004005, ERROR_UNREACHABLE, "it may be out of memory or ending, or have all its 64 sessions in use"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].hresult == hresult)
            return error_create(known[i].kind, "the runtime refused (0x%08" PRIx32 "): %s", hresult, known[i].meaning);
    return error_create(ERROR_UNREACHABLE, "the runtime refused (0x%08" PRIx32 ")", hresult);
}

struct error *ipc_parse_reply(const struct buffer *reply, struct cursor *out_payload)
{
    struct cursor c = cursor_over(reply->data, reply->size);
    cursor_skip(&c, sizeof magic + sizeof(uint16_t));
    unsigned code = __builtin_bswap16(cursor_u16(&c));
    cursor_u16(&c);
    *out_payload = c;
    return code == REPLY_OK ? NULL : refusal(cursor_u32(&c));
}

bool ipc_parse_process_info(struct cursor payload, struct ipc_process_info *out)
{
    out->pid = cursor_u64(&payload);
    out->cookie = cursor_take(&payload, IPC_COOKIE_SIZE);
    out->command = ipc_take_string(&payload);
    out->system = ipc_take_string(&payload);
    out->architecture = ipc_take_string(&payload);
    out->entry_assembly = ipc_take_string(&payload);
    out->version = ipc_take_string(&payload);
    return !payload.overrun;
}

const uint8_t *ipc_parse_advertisement(const uint8_t bytes[static IPC_ADVERTISEMENT_SIZE])
{
    static const char greeting[8] = "ADVR_V1";
    return memcmp(bytes, greeting, sizeof greeting) == 0 ? bytes + sizeof greeting : NULL;
}
