// Answering a request.
#include "net/http_connection.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "net/url.h"

enum { STREAMED = -1 };

// RFC 6266: a plain name for old clients, and the true one.
void http_offer_as_file(struct http_request *request, const char *name)
{
    AUTO_FREE char *safe = xstrdup(name);
    for (char *at = safe; *at; at++)
        if (strchr("/\\\"%;", *at) || (unsigned char)*at < ' ' || (at == safe && *at == '.'))
            *at = '_';
    SCOPED(buffer) struct buffer encoded = {0};
    url_put_encoded(&encoded, safe);
    fields_add(&request->reply_headers, "Content-Disposition", "attachment; filename=\"%s\"; filename*=UTF-8''%s", safe,
               buffer_text(&encoded));
}

// Returns where the body goes, or NULL if it goes nowhere.
static struct buffer *put_head(struct http_request *request, int status, const char *type, int64_t size)
{
    struct exchange *exchange = exchange_of(request);
    struct http_connection *connection = exchange->connection;
    if (!connection)
        return NULL;
    connection->is_last |= exchange->head.body.state != BODY_ENDED;

    struct fields *headers = &request->reply_headers;
    bool has_body = status != 204 && status != 304;
    http_add_date(headers, "Date");
    if (type)
        fields_add(headers, "Content-Type", "%s", type);
    if (size != STREAMED && has_body)
        fields_add(headers, "Content-Length", "%" PRId64, size);
    if (size == STREAMED && !exchange->head.is_old)
        fields_add(headers, "Transfer-Encoding", "chunked");
    if (!fields_get(headers, "Cache-Control"))
        fields_add(headers, "Cache-Control", "no-store");
    fields_add(headers, "X-Content-Type-Options", "nosniff");
    if (connection->is_last)
        fields_add(headers, "Connection", "close");

    struct buffer *out = &connection->link->out;
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", status, http_status_text(status));
    fields_put_headers(out, headers);
    buffer_puts(out, "\r\n");
    link_wake(connection->link);
    return has_body && !text_equal(request->method, "HEAD") ? out : NULL;
}

void http_reply(struct http_request *request, int status, const char *type, const void *body, size_t size)
{
    struct buffer *out = put_head(request, status, type, (int64_t)size);
    if (out)
        buffer_put(out, body, size);
    exchange_finish(exchange_of(request));
}

void http_reply_problem(struct http_request *request, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *detail = xvasprintf(format, arguments);
    va_end(arguments);

    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_text_member(&json, "title", http_status_text(status));
    json_integer_member(&json, "status", status);
    json_text_member(&json, "detail", detail);
    json_close(&json, '}');
    http_reply(request, status, "application/problem+json", body.data, body.size);
}

void http_reply_file(struct http_request *request, int status, const char *type, int fd)
{
    struct stat file = {0};
    fstat(fd, &file);
    struct http_connection *connection = exchange_of(request)->connection;
    if (put_head(request, status, type, file.st_size)) {
        connection->file = fd;
        connection->file_offset = 0;
        connection->file_size = (uint64_t)file.st_size;
    } else {
        close(fd);
    }
    exchange_finish(exchange_of(request));
}

void http_stream_begin(struct http_request *request, int status, const char *type)
{
    put_head(request, status, type, STREAMED);
}

static void put_chunk(struct exchange *exchange, const void *data, size_t size)
{
    struct link *link = exchange->connection->link;
    if (!exchange->head.is_old)
        buffer_printf(&link->out, "%zx\r\n", size);
    buffer_put(&link->out, data, size);
    if (!exchange->head.is_old)
        buffer_puts(&link->out, "\r\n");
    link_wake(link);
}

bool http_stream_write(struct http_request *request, const void *data, size_t size)
{
    struct exchange *exchange = exchange_of(request);
    if (!exchange->connection)
        return true;
    if (size)
        put_chunk(exchange, data, size);
    exchange->wants_room |= exchange->connection->link->out.size >= LINK_WINDOW;
    return !exchange->wants_room;
}

void http_stream_end(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->connection)
        put_chunk(exchange, NULL, 0);
    exchange_finish(exchange);
}

// What was written still goes out, since part of a recording is worth having. Only the last chunk never comes.
void http_stream_abort(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->connection)
        exchange->connection->is_last = true;
    exchange_finish(exchange);
}
