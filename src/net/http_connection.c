#include "net/http_connection.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define LINGER_NS (2 * NS_PER_SECOND)
enum { SLOWEST_BYTES_PER_SECOND = 4096 };

static void enter(struct http_connection *connection, enum connection_state state)
{
    connection->state = state;
    connection->since_ns = clock_monotonic_ns();
}

static struct http_request *begin_exchange(struct http_connection *connection, struct http_head *head)
{
    struct exchange *exchange = connection->exchange = NEW(struct exchange);
    *exchange = (struct exchange){
        .connection = connection, .loop = connection->loop, .head = *head, .peer = xstrdup(connection->peer)};
    exchange->request = (struct http_request){
        .method = head->method ? head->method : "GET",
        .headers = head->headers,
        .peer = exchange->peer,
        .secure = connection->link->tls != NULL,
    };
    exchange->head.headers = (struct fields){0};
    *head = (struct http_head){0};
    enter(connection, BEING_ADMITTED);
    return &exchange->request;
}

static void exchange_destroy(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    fields_deinit(&request->headers);
    fields_deinit(&request->query);
    fields_deinit(&request->captures);
    fields_deinit(&request->reply_headers);
    buffer_deinit(&request->body);
    http_head_deinit(&exchange->head);
    watch_destroy(exchange->late_notice);
    free(exchange->path);
    free(exchange->origin);
    free(exchange->peer);
    free(exchange);
}

void exchange_finish(struct exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    exchange_destroy(exchange);
    if (connection) {
        connection->exchange = NULL;
        enter(connection, SENDING);
        link_wake(connection->link);
    }
}

static void tell_of_leaving(void *context)
{
    const struct exchange *exchange = context;
    if (exchange->observer.left)
        exchange->observer.left(exchange->observer.context);
}

void http_request_observe(struct http_request *request, struct http_observer observer)
{
    struct exchange *exchange = exchange_of(request);
    exchange->observer = observer;
    if (exchange->connection)
        return;
    if (!exchange->late_notice)
        exchange->late_notice = watch_timer(exchange->loop, tell_of_leaving, exchange);
    watch_schedule(exchange->late_notice, 0);
}

void http_request_admit(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    struct http_connection *connection = exchange->connection;
    if (!connection) {
        exchange_destroy(exchange);
        return;
    }
    exchange->observer = (struct http_observer){0};
    if (http_lists(&request->headers, "Expect", "100-continue") && !exchange->head.is_old)
        buffer_puts(&connection->link->out, "HTTP/1.1 100 Continue\r\n\r\n");
    enter(connection, READING_BODY);
    link_wake(connection->link);
}

static void refuse(struct http_connection *connection, int status)
{
    struct http_request *request =
        connection->exchange ? &connection->exchange->request : begin_exchange(connection, &(struct http_head){0});
    connection->is_last = true;
    if (status == 413 && request->route)
        http_reply_problem(request, status, "this route takes a body of at most %zu bytes", request->route->max_body);
    else if (status == 414 || status == 431)
        http_reply_problem(request, status, "a request may have a first line of %d bytes, and %d headers in %d bytes",
                           HTTP_MAX_LINE, HTTP_MAX_HEADERS, HTTP_MAX_HEAD);
    else
        http_reply_problem(request, status,
                           status == 408 ? "the request came too slowly" : "that is not valid HTTP/1.1");
}

static void consume(struct link *link, struct cursor rest)
{
    if (link->in.size >= LINK_WINDOW) // reading had stopped
        link_wake(link);
    buffer_consume(&link->in, link->in.size - cursor_left(&rest));
}

static void read_head(struct http_connection *connection)
{
    struct link *link = connection->link;
    if (!link->in.size)
        return;
    if (connection->is_idle)
        enter(connection, READING_HEAD);
    connection->is_idle = false;

    SCOPED(http_head) struct http_head head = {0};
    struct cursor in = cursor_over(link->in.data, link->in.size);
    int result = http_head_parse(&in, HTTP_REQUEST, &head);
    if (result != HTTP_PARSED) {
        if (result != HTTP_NEEDS_MORE)
            refuse(connection, result);
        return;
    }
    consume(link, in);
    connection->is_last = head.is_old || http_lists(&head.headers, "Connection", "close");
    struct http_request *request = begin_exchange(connection, &head);
    const struct http_server_options *options = connection->options;
    if (!exchange_route(connection->exchange, options->routes))
        return;
    if (options->admit)
        options->admit(options->context, request);
    else
        http_request_admit(request);
}

static void read_body(struct http_connection *connection)
{
    struct http_request *request = &connection->exchange->request;
    struct http_body *body = &connection->exchange->head.body;
    struct link *link = connection->link;
    struct cursor in = cursor_over(link->in.data, link->in.size);
    int result = http_body_parse(body, &in, &request->body);
    consume(link, in);
    uint64_t announced = body->state == BODY_COUNTED || body->state == BODY_CHUNK ? body->left : 0;
    if (request->body.size > request->route->max_body || announced > request->route->max_body - request->body.size) {
        refuse(connection, 413);
    } else if (result == HTTP_PARSED) {
        enter(connection, BEING_HANDLED);
        request->route->handle(connection->options->context, request);
    } else if (result != HTTP_NEEDS_MORE) {
        refuse(connection, result);
    }
}

static void offer_room(struct http_connection *connection)
{
    struct exchange *exchange = connection->exchange;
    if (!exchange->wants_room || connection->link->out.size >= LINK_WINDOW)
        return;
    exchange->wants_room = false;
    if (exchange->observer.drained)
        exchange->observer.drained(exchange->observer.context);
}

static void send_rest(struct http_connection *connection)
{
    struct link *link = connection->link;
    if (connection->file >= 0 && link->out.size < LINK_WINDOW) {
        size_t wanted = MIN_OF(connection->file_size - connection->file_offset, 2 * (size_t)LINK_WINDOW);
        ssize_t got =
            pread(connection->file, buffer_reserve(&link->out, wanted), wanted, (off_t)connection->file_offset);
        link->out.size += (size_t)MAX_OF(got, 0);
        connection->file_offset += (uint64_t)MAX_OF(got, 0);
        if (got <= 0)
            file_close(&connection->file);
        connection->is_last |= got <= 0 && wanted;
        link_wake(link);
    }
    if (link->out.size || connection->file >= 0)
        return;
    if (connection->is_last)
        link_shut(link);
    connection->is_idle = true;
    enter(connection, connection->is_last ? LINGERING : READING_HEAD);
}

// When the client will have taken too long, or 0 while it is not the one that is waited for.
static int64_t deadline_of(const struct http_connection *connection)
{
    const struct http_limits *limits = &connection->options->limits;
    switch (connection->state) {
    case READING_HEAD:
        return connection->since_ns + (connection->is_idle ? limits->idle_ns : limits->head_ns);
    case READING_BODY:
        return connection->since_ns + limits->body_ns +
               (int64_t)connection->exchange->request.body.size / SLOWEST_BYTES_PER_SECOND * NS_PER_SECOND;
    case LINGERING:
        return connection->since_ns + LINGER_NS;
    default:
        return connection->link->blocked_ns ? connection->link->blocked_ns + limits->stall_ns : 0;
    }
}

static void step(struct http_connection *connection)
{
    switch (connection->state) {
    case READING_HEAD:
        read_head(connection);
        break;
    case BEING_ADMITTED:
        break;
    case READING_BODY:
        read_body(connection);
        break;
    case BEING_HANDLED:
        offer_room(connection);
        break;
    case SENDING:
        send_rest(connection);
        break;
    case LINGERING:
        consume(connection->link, cursor_over(NULL, 0));
        break;
    }
}

static void advance(void *context)
{
    struct http_connection *connection = context;
    struct link *link = connection->link;
    for (bool moved = !link->failure; moved;) {
        enum connection_state before = connection->state;
        step(connection);
        moved = connection->state != before;
    }
    // A client that has only closed its own side still gets a reply that is ready.
    if (link->failure || (link->has_ended && connection->state != SENDING)) {
        http_connection_destroy(connection);
        return;
    }
    if (connection->state != SENDING && connection->state != READING_BODY)
        link_trim(link);
    int64_t deadline_ns = deadline_of(connection);
    if (deadline_ns)
        watch_schedule(connection->deadline, MAX_OF(deadline_ns - clock_monotonic_ns(), 0));
    else
        watch_enable(connection->deadline, false);
}

static void time_out(void *context)
{
    struct http_connection *connection = context;
    if (connection->state == READING_BODY || (connection->state == READING_HEAD && connection->link->in.size))
        refuse(connection, 408);
    else
        http_connection_destroy(connection);
}

void http_connection_create(struct loop *loop, const struct http_server_options *options, int fd, const char *peer,
                            const struct tls_identity *identity, struct http_connection **list)
{
    struct http_connection *connection = NEW(struct http_connection);
    *connection = (struct http_connection){
        .loop = loop,
        .options = options,
        .next = *list,
        .previous = list,
        .link = link_create(loop, fd, advance, connection),
        .deadline = watch_timer(loop, time_out, connection),
        .file = -1,
    };
    if (*list)
        (*list)->previous = &connection->next;
    *list = connection;
    strncat(connection->peer, peer, sizeof connection->peer - 1);
    enter(connection, READING_HEAD);
    if (identity)
        link_secure(connection->link, tls_accept(identity));
}

void http_connection_destroy(struct http_connection *connection)
{
    struct exchange *exchange = connection->exchange;
    bool is_owned = connection->state != READING_BODY;
    *connection->previous = connection->next;
    if (connection->next)
        connection->next->previous = connection->previous;
    link_destroy(connection->link);
    watch_destroy(connection->deadline);
    file_close(&connection->file);
    free(connection);

    if (!exchange)
        return;
    exchange->connection = NULL;
    if (is_owned)
        tell_of_leaving(exchange);
    else
        exchange_destroy(exchange);
}
