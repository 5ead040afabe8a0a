#include "net/http_client.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"
#include "net/dial.h"
#include "net/http_message.h"
#include "net/http_server.h"
#include "net/link.h"
#include "net/proxy.h"

enum call_stage { DIALLING, TUNNELLING, GREETING, AWAITING_HEAD, READING_BODY };

// What each attempt begins afresh.
struct attempt {
    enum call_stage stage;
    int64_t began_ns;
    struct dial *dial;
    struct link *link;
    uint64_t sent; // of the body
    struct http_body body;
    struct http_response response;
    bool is_streaming; // `receive` has had something, so there is no going back
};

struct http_call {
    struct loop *loop;
    struct http_call_options options;
    struct url url, proxy;
    struct buffer head, body;
    struct tls_trust *system_trust;
    struct error *fault; // of the options themselves
    struct watch *start, *deadline;
    unsigned failures;
    struct attempt attempt;
};

void http_response_deinit(struct http_response *response)
{
    fields_deinit(&response->headers);
    buffer_deinit(&response->body);
}

static void hang_up(struct http_call *call)
{
    dial_destroy(STEAL(call->attempt.dial));
    link_destroy(STEAL(call->attempt.link));
    watch_enable(call->deadline, false);
}

static bool may_pass(const struct error *err, int status)
{
    if (err)
        return err->kind == ERROR_UNREACHABLE && err->errnum != EKEYREJECTED;
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

static void end_attempt(struct http_call *call, struct error *err)
{
    hang_up(call);
    if (call->failures < call->options.retries && !call->attempt.is_streaming &&
        may_pass(err, call->attempt.response.status)) {
        int64_t rest_ns = 500 * NS_PER_MS << MIN_OF(call->failures, 6);
        watch_schedule(call->start, rest_ns - crypto_random_up_to(rest_ns / 4));
        call->failures++;
        error_destroy(err);
        return;
    }
    if (err && call->url.host && !call->attempt.is_streaming) {
        AUTO_FREE char *origin = url_origin(&call->url);
        err = call->proxy.host ? error_wrap(err, "cannot reach %s through the proxy %s:%u", origin, call->proxy.host,
                                            call->proxy.port)
                               : error_wrap(err, "cannot reach %s", origin);
    }
    call->options.done(call->options.context, err, &call->attempt.response);
}

static int64_t deadline_of(const struct http_call *call)
{
    const struct attempt *attempt = &call->attempt;
    int64_t deadline_ns = call->options.total_ns ? attempt->began_ns + call->options.total_ns : INT64_MAX;
    if (attempt->stage < AWAITING_HEAD)
        return MIN_OF(deadline_ns, attempt->began_ns + call->options.connect_ns);
    if (call->options.silence_ns > 0)
        return MIN_OF(deadline_ns, attempt->link->moved_ns + call->options.silence_ns);
    return deadline_ns;
}

static void set_deadline(struct http_call *call)
{
    int64_t deadline_ns = deadline_of(call);
    if (deadline_ns == INT64_MAX)
        watch_enable(call->deadline, false);
    else
        watch_schedule(call->deadline, MAX_OF(deadline_ns - clock_monotonic_ns(), 0));
}

static void time_out(void *context)
{
    struct http_call *call = context;
    struct error *err =
        error_create(ERROR_UNREACHABLE, "%s after %s",
                     call->attempt.stage < AWAITING_HEAD ? "gave up connecting" : "gave up waiting for it",
                     format_duration(clock_monotonic_ns() - call->attempt.began_ns).text);
    err->errnum = ETIMEDOUT;
    end_attempt(call, err);
}

static void put_proxy_credentials(struct buffer *out, const struct url *proxy)
{
    if (!proxy->user)
        return;
    buffer_puts(out, "Proxy-Authorization: Basic ");
    base64_put(out, proxy->user, strlen(proxy->user), BASE64_PLAIN);
    buffer_puts(out, "\r\n");
}

static void open_tunnel(struct http_call *call)
{
    AUTO_FREE char *place =
        xasprintf(strchr(call->url.host, ':') ? "[%s]:%u" : "%s:%u", call->url.host, call->url.port);
    struct buffer *out = &call->attempt.link->out;
    buffer_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", place, place);
    put_proxy_credentials(out, &call->proxy);
    buffer_puts(out, "\r\n");
    call->attempt.stage = TUNNELLING;
}

static void greet(struct http_call *call)
{
    if (call->url.secure)
        link_secure(call->attempt.link, tls_connect(call->options.trust, call->url.host));
    call->attempt.stage = GREETING;
}

// Leaves `out->status` 0 until a head that is not a 1xx is there.
static struct error *read_head(struct link *link, struct http_head *out)
{
    while (out->status < 200) {
        http_head_deinit(out);
        struct cursor in = cursor_over(link->in.data, link->in.size);
        int result = http_head_parse(&in, HTTP_RESPONSE, out);
        if (result == HTTP_NEEDS_MORE)
            break;
        if (result != HTTP_PARSED)
            return error_hint(error_create(ERROR_UNREACHABLE, "its answer is not HTTP"),
                              "check the port, and whether it needs https://");
        buffer_consume(&link->in, link->in.size - cursor_left(&in));
        link_wake(link);
    }
    return NULL;
}

static struct error *await_tunnel(struct http_call *call)
{
    SCOPED(http_head) struct http_head head = {0};
    TRY(read_head(call->attempt.link, &head));
    if (!head.status)
        return NULL;
    // Bytes behind the proxy's head did not come through TLS, and must not pass for the server's.
    if (head.status >= 300 || call->attempt.link->in.size)
        return error_create(ERROR_UNREACHABLE, "the proxy answered %d %s", head.status, http_status_text(head.status));
    greet(call);
    return NULL;
}

static struct error *send_body(struct http_call *call)
{
    struct attempt *attempt = &call->attempt;
    struct buffer *out = &attempt->link->out;
    size_t size = MIN_OF(call->options.size - attempt->sent, 2 * (size_t)LINK_WINDOW);
    if (!size || out->size >= LINK_WINDOW || attempt->link->failure)
        return NULL;
    if (call->options.file.from_file) {
        ssize_t got = pread(call->options.file.fd, buffer_reserve(out, size), size,
                            (off_t)(call->options.file.offset + attempt->sent));
        if (got <= 0)
            return error_errno(ERROR_PARTIAL, got ? errno : ENODATA, "cannot read the file to send");
        size = (size_t)got;
        out->size += size;
    } else {
        buffer_put(out, call->body.data + attempt->sent, size);
    }
    attempt->sent += size;
    link_wake(attempt->link);
    return NULL;
}

static struct error *await_head(struct http_call *call)
{
    struct attempt *attempt = &call->attempt;
    SCOPED(http_head) struct http_head head = {0};
    TRY(read_head(attempt->link, &head));
    if (!head.status)
        return send_body(call);
    attempt->stage = READING_BODY;
    attempt->body = head.body;
    attempt->response = (struct http_response){head.status, head.headers};
    head.headers = (struct fields){0};
    attempt->is_streaming = call->options.receive && head.status < 300;
    return attempt->is_streaming ? call->options.receive(call->options.context, &attempt->response, "", 0) : NULL;
}

static struct error *read_body(struct http_call *call)
{
    struct attempt *attempt = &call->attempt;
    struct link *link = attempt->link;
    struct buffer *body = &attempt->response.body;
    struct cursor in = cursor_over(link->in.data, link->in.size);
    int result = http_body_parse(&attempt->body, &in, body);
    if (link->in.size >= LINK_WINDOW) // reading had stopped
        link_wake(link);
    buffer_consume(&link->in, link->in.size - cursor_left(&in));
    if (attempt->is_streaming && body->size) {
        TRY(call->options.receive(call->options.context, &attempt->response, body->data, body->size));
        body->size = 0;
        link->moved_ns = clock_monotonic_ns(); // a slow receiver is not a silent server
    }
    if (result != HTTP_PARSED && result != HTTP_NEEDS_MORE)
        return error_create(ERROR_UNREACHABLE, "its answer is not valid HTTP");
    if (body->size > call->options.max_body)
        return error_create(ERROR_INPUT, "its answer is larger than %s",
                            format_size((int64_t)call->options.max_body).text);
    if (attempt->body.state == BODY_UNTIL_CLOSE && link->has_ended && !link->failure)
        attempt->body.state = BODY_ENDED;
    return NULL;
}

static struct error *take_steps(struct http_call *call)
{
    struct attempt *attempt = &call->attempt;
    if (attempt->stage == TUNNELLING)
        TRY(await_tunnel(call));
    if (attempt->stage == GREETING && attempt->link->is_ready) {
        buffer_put(&attempt->link->out, call->head.data, call->head.size);
        link_wake(attempt->link);
        attempt->stage = AWAITING_HEAD;
    }
    if (attempt->stage == AWAITING_HEAD)
        TRY(await_head(call));
    return attempt->stage == READING_BODY ? read_body(call) : NULL;
}

static struct error *early_end(struct attempt *attempt)
{
    struct error *err = STEAL(attempt->link->failure);
    if (attempt->stage == READING_BODY)
        return err ? error_wrap(err, "its answer was cut short")
                   : error_create(ERROR_UNREACHABLE, "its answer was cut short");
    if (!err)
        err = error_create(ERROR_UNREACHABLE, "it closed the connection without an answer");
    return attempt->link->tls ? err : error_hint(err, "if the server speaks TLS on that port, use https://");
}

static void advance(void *context)
{
    struct http_call *call = context;
    struct attempt *attempt = &call->attempt;
    struct error *err = take_steps(call);
    if (err || (attempt->stage == READING_BODY && attempt->body.state == BODY_ENDED))
        end_attempt(call, err);
    else if (attempt->link->has_ended)
        end_attempt(call, early_end(attempt));
    else
        set_deadline(call);
}

static void take_socket(void *context, struct error *err, int fd)
{
    struct http_call *call = context;
    if (err) {
        end_attempt(call, err);
        return;
    }
    dial_destroy(STEAL(call->attempt.dial));
    call->attempt.link = link_create(call->loop, fd, advance, call);
    if (call->proxy.host && call->url.secure)
        open_tunnel(call);
    else
        greet(call);
}

static void begin_attempt(void *context)
{
    struct http_call *call = context;
    if (call->fault) {
        call->options.done(call->options.context, STEAL(call->fault), &call->attempt.response);
        return;
    }
    http_response_deinit(&call->attempt.response);
    const struct url *next_hop = call->proxy.host ? &call->proxy : &call->url;
    call->attempt = (struct attempt){.began_ns = clock_monotonic_ns()};
    set_deadline(call);
    if (!call->options.server) {
        call->attempt.dial = dial_start(call->loop, next_hop->host, next_hop->port, take_socket, call);
        return;
    }
    int fd = http_server_connect(call->options.server);
    take_socket(call, fd < 0 ? error_errno(ERROR_UNREACHABLE, errno, "cannot make a socket") : NULL, fd);
}

static void write_head(struct http_call *call, const struct http_call_options *options)
{
    const struct url *url = &call->url;
    const char *method = options->method ? options->method : "GET";
    bool is_relayed = call->proxy.host && !url->secure;
    AUTO_FREE char *authority = url_authority(url);
    buffer_printf(&call->head, "%s %s%s%s%s%s HTTP/1.1\r\n", method, is_relayed ? "http://" : "",
                  is_relayed ? authority : "", url->path, url->query ? "?" : "", url->query ? url->query : "");

    SCOPED(fields) struct fields headers = {0};
    fields_add(&headers, "Host", "%s", authority);
    fields_add(&headers, "User-Agent", "clrlens/" CLRLENS_VERSION);
    fields_add(&headers, "Connection", "close");
    if (options->size || text_equal(method, "PUT") || text_equal(method, "POST"))
        fields_add(&headers, "Content-Length", "%" PRIu64, options->size);
    if (options->bearer)
        fields_add(&headers, "Authorization", "Bearer %s", options->bearer);
    fields_add_all(&headers, options->headers);
    fields_put_headers(&call->head, &headers);
    if (is_relayed)
        put_proxy_credentials(&call->head, &call->proxy);
    buffer_puts(&call->head, "\r\n");
}

static struct error *prepare(struct http_call *call, const struct http_call_options *options)
{
    TRY(url_parse(options->url, &call->url));
    TRY(proxy_for(&call->url, &call->proxy));
    if (call->url.secure && !options->trust) {
        TRY(tls_trust_create(NULL, NULL, &call->system_trust));
        call->options.trust = call->system_trust;
    }
    write_head(call, options);
    if (!options->file.from_file)
        buffer_put(&call->body, options->body, options->size);
    return NULL;
}

struct http_call *http_call_start(struct loop *loop, const struct http_call_options *options)
{
    struct http_call *call = NEW(struct http_call);
    *call = (struct http_call){.loop = loop,
                               .options = *options,
                               .start = watch_timer(loop, begin_attempt, call),
                               .deadline = watch_timer(loop, time_out, call)};
    call->options.connect_ns = options->connect_ns ? options->connect_ns : 15 * NS_PER_SECOND;
    call->options.silence_ns = options->silence_ns ? options->silence_ns : 60 * NS_PER_SECOND;
    call->options.max_body = options->max_body ? options->max_body : MIB;
    call->fault = prepare(call, options);
    watch_schedule(call->start, 0);
    return call;
}

void http_call_destroy(struct http_call *call)
{
    if (!call)
        return;
    hang_up(call);
    watch_destroy(call->start);
    watch_destroy(call->deadline);
    http_response_deinit(&call->attempt.response);
    url_deinit(&call->url);
    url_deinit(&call->proxy);
    buffer_deinit(&call->head);
    buffer_deinit(&call->body);
    tls_trust_destroy(call->system_trust);
    error_destroy(call->fault);
    free(call);
}

struct wait {
    struct loop *loop;
    const struct http_call_options *options;
    struct http_response *response;
    struct error *err;
};

static struct error *pass_on(void *context, const struct http_response *response, const void *data, size_t size)
{
    const struct wait *wait = context;
    return wait->options->receive(wait->options->context, response, data, size);
}

static void stop_waiting(void *context, struct error *err, struct http_response *response)
{
    struct wait *wait = context;
    error_destroy(wait->err);
    wait->err = err;
    *wait->response = *response;
    *response = (struct http_response){0};
    loop_quit(wait->loop);
}

struct error *http_call_wait(struct loop *loop, const struct http_call_options *options, struct http_response *out)
{
    *out = (struct http_response){0};
    struct wait wait = {loop, options, out, error_create(ERROR_PARTIAL, "it was interrupted")};
    wait.err->errnum = EINTR;
    struct http_call_options own = *options;
    own.receive = options->receive ? pass_on : NULL;
    own.done = stop_waiting;
    own.context = &wait;
    AUTO(http_call) struct http_call *call = http_call_start(loop, &own);
    loop_run(loop);
    return wait.err;
}
