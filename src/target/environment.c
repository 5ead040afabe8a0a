#include "target/environment.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "target/ipc.h"

enum { LARGEST_ENVIRONMENT = 4 << 20 };

struct environment_query {
    struct loop *loop;
    struct runtime *runtime;
    int64_t timeout_ns;
    environment_callback *callback;
    void *context;
    int connection;
    struct watch *readable, *deadline;
    struct buffer bytes;
    size_t size; // that the reply announced
};

static void finish(struct environment_query *query, struct error *err, const struct buffer *variables)
{
    watch_destroy(STEAL(query->readable));
    watch_enable(query->deadline, false);
    file_close(&query->connection);
    query->callback(query->context, error_wrap(err, "cannot read the environment of %s", query->runtime->process.name),
                    variables);
}

static void on_deadline(void *context)
{
    finish(context, error_create(ERROR_UNREACHABLE, "the runtime did not send all of it"), NULL);
}

static void on_readable(void *context)
{
    struct environment_query *query = context;
    size_t wanted = query->size - query->bytes.size;
    ssize_t size = read(query->connection, buffer_reserve(&query->bytes, wanted), wanted);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0 && (query->bytes.size += (size_t)size) < query->size)
        return;
    SCOPED(buffer) struct buffer variables = {0};
    struct cursor c = cursor_over(query->bytes.data, query->bytes.size);
    for (uint32_t count = cursor_u32(&c); count && !c.overrun; count--) {
        text_put_utf16(&variables, ipc_take_string(&c));
        buffer_put_char(&variables, '\0');
    }
    if (c.overrun)
        on_deadline(query);
    else
        finish(query, NULL, &variables);
}

// The reply holds only a size, and the variables follow it.
static void on_reply(void *context, struct error *err, struct reply *reply)
{
    struct environment_query *query = context;
    SCOPED(buffer) struct buffer initial = {0};
    if (err && err->kind == ERROR_UNSUPPORTED && process_read(&query->runtime->process, "environ", &initial)) {
        error_destroy(err);
        buffer_put_char(&initial, '\0');
        finish(query, NULL, &initial);
        return;
    }
    query->size = cursor_u32(&reply->payload);
    if (err || query->size > LARGEST_ENVIRONMENT) {
        finish(query, err ? err : error_create(ERROR_UNSUPPORTED, "it is larger than 4 MiB"), NULL);
        return;
    }
    query->connection = file_steal(&reply->connection);
    query->readable = watch_readable(query->loop, query->connection, on_readable, query);
    watch_schedule(query->deadline, query->timeout_ns);
}

struct environment_query *environment_query_create(struct loop *loop, struct runtime *runtime, int64_t timeout_ns,
                                                   environment_callback *callback, void *context)
{
    struct environment_query *query = NEW(struct environment_query);
    *query = (struct environment_query){
        loop, runtime, timeout_ns, callback, context, -1, .deadline = watch_timer(loop, on_deadline, query),
    };
    SCOPED(buffer) struct buffer message = {0};
    ipc_get_environment(&message);
    channel_call(runtime->channel, &message, timeout_ns, on_reply, query);
    return query;
}

void environment_query_destroy(struct environment_query *query)
{
    if (!query)
        return;
    channel_cancel(query->runtime->channel, query);
    watch_destroy(query->readable);
    watch_destroy(query->deadline);
    file_close(&query->connection);
    buffer_deinit(&query->bytes);
    free(query);
}

bool environment_next(const struct buffer *variables, size_t *position, struct buffer *name, const char **out_value)
{
    while (*position < variables->size) {
        const char *variable = variables->data + *position, *equals = strchr(variable, '=');
        *position += strlen(variable) + 1;
        if (equals) {
            name->size = 0;
            buffer_put(name, variable, (size_t)(equals - variable));
            *out_value = equals + 1;
            return true;
        }
    }
    return false;
}
