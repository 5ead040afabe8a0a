// The server and the client against each other and against a bare socket, with limits short enough to wait for.
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/address.h"
#include "net/http_message.h"
#include "net/http_problem.h"
#include "net/http_server.h"
#include "net/proxy.h"

#define SHORT_NS (150 * NS_PER_MS)
#define HEAD " HTTP/1.1\r\nHost: h\r\n"
enum { STREAM_BYTES = 24 << 20, PIECE = 50000 };

struct site {
    struct loop *loop;
    struct http_server *server;
    struct tls_identity *identity;
    char *url, *secure_url;
    struct http_request *held;
    int calls, departures;
    int64_t written, received;
};

static void echo(void *context, struct http_request *request)
{
    ((struct site *)context)->calls++;
    const char *id = fields_get(&request->captures, "id"), *name = fields_get(&request->query, "name");
    if (name)
        http_offer_as_file(request, name);
    AUTO_FREE char *text = xasprintf("[%s|%s]", id ? id : "", buffer_text(&request->body));
    http_reply(request, 200, "text/plain", text, strlen(text));
}

static void fail_twice(void *context, struct http_request *request)
{
    http_reply_problem(request, ++((struct site *)context)->calls > 2 ? 409 : 503, "not %s", "now");
}

static void leave(void *context)
{
    struct site *site = context;
    site->departures++;
    http_stream_abort(STEAL(site->held));
}

static void pour(void *context)
{
    struct site *site = context;
    for (bool has_room = true; has_room && site->written < STREAM_BYTES; site->written += PIECE) {
        char piece[PIECE];
        memset(piece, (int)(site->written / PIECE), sizeof piece);
        has_room = http_stream_write(site->held, piece, sizeof piece);
    }
    if (site->written >= STREAM_BYTES)
        http_stream_end(STEAL(site->held));
}

static void hold(void *context, struct http_request *request)
{
    struct site *site = context;
    site->held = request;
    http_request_observe(request, (struct http_observer){leave, pour, site});
}

static void park(void *context, struct http_request *request)
{
    ((struct site *)context)->held = request;
}

static void stream(void *context, struct http_request *request)
{
    hold(context, request);
    http_stream_begin(request, 200, "application/octet-stream");
    pour(context);
}

static void break_off(void *context, struct http_request *request)
{
    (void)context;
    http_stream_begin(request, 200, "text/plain");
    http_stream_write(request, "half", 4);
    http_stream_abort(request);
}

static void send_program(void *context, struct http_request *request)
{
    (void)context;
    http_reply_file(request, 200, "application/octet-stream", open("/proc/self/exe", O_RDONLY));
}

static void admit(void *context, struct http_request *request)
{
    (void)context;
    if (request->route->flags && !http_request_bearer(request))
        http_reply_problem(request, 401, "who are you");
    else
        http_request_admit(request);
}

static void site_init(struct site *site, struct http_limits limits)
{
    static const struct http_route routes[] = {
        {"GET", "/echo/{id}", echo},
        {"POST", "/echo", echo, 10},
        {"POST", "/guarded", echo, 1 << 20, 1},
        {"GET", "/flaky", fail_twice},
        {"GET", "/stream", stream},
        {"GET", "/hold", hold},
        {"GET", "/park", park},
        {"GET", "/half", break_off},
        {"GET", "/program", send_program},
        {0},
    };
    *site = (struct site){0};
    assert_succeeds(loop_create(&site->loop));
    assert_succeeds(tls_identity_make(NULL, &site->identity));
    site->server = http_server_create(site->loop, &(struct http_server_options){routes, site, admit, limits});
    assert_succeeds(http_server_listen(site->server, "http://127.0.0.1:0", NULL, &site->url));
    assert_succeeds(http_server_listen(site->server, "https://127.0.0.1:0", site->identity, &site->secure_url));
}

static void site_deinit(struct site *site)
{
    http_server_destroy(site->server);
    tls_identity_destroy(site->identity);
    loop_destroy(site->loop);
    free(site->url);
    free(site->secure_url);
}

static void quit(void *loop)
{
    loop_quit(loop);
}

static void run_briefly(struct site *site)
{
    struct watch *timer = watch_period(site->loop, 2 * NS_PER_MS, quit, site->loop);
    loop_run(site->loop);
    watch_destroy(timer);
}

#define RUN_UNTIL(site, condition)                                                 \
    for (int64_t began_ns = clock_monotonic_ns(); !(condition); run_briefly(site)) \
    assert_true(clock_monotonic_ns() - began_ns < 30 * NS_PER_SECOND)

static int call_with(const struct site *site, const char *text)
{
    union address address;
    address_parse("127.0.0.1", (uint16_t)strtoul(strrchr(site->url, ':') + 1, NULL, 10), &address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, &address.any, sizeof address), 0);
    assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
    return fd;
}

// Whether the server has closed the connection.
static bool drain(int fd, struct buffer *out)
{
    ssize_t size;
    while ((size = recv(fd, buffer_reserve(out, 4096), 4096, MSG_DONTWAIT)) > 0)
        out->size += (size_t)size;
    return size == 0 || errno != EAGAIN;
}

static char *all_of(struct site *site, int fd)
{
    struct buffer reply = {0};
    RUN_UNTIL(site, drain(fd, &reply));
    close(fd);
    return buffer_detach(&reply);
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in '%s'", part, text);
}

static void assert_answers(struct site *site, const char *request, const char *part)
{
    AUTO_FREE char *reply = all_of(site, call_with(site, request));
    assert_has(reply, part);
}

TEST(requests_are_routed_or_refused)
{
    static const char *const cases[][2] = {
        {"GET /ECHO/a%2Fb/" HEAD "Connection: close\r\n\r\n", "[a/b|]"},
        {"GET /echo/1 HTTP/1.0\r\n\r\n", "[1|]"},
        {"GET /echo/1" HEAD "\r\nGET /echo/2" HEAD "Connection: close\r\n\r\n", "[1|]HTTP/1.1 200"},
        {"POST /echo" HEAD "Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1;x\r\nc\r\n0\r\n\r\n",
         "[|abc]"},
        {"POST /echo" HEAD "Connection: close\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\na",
         "100 Continue\r\n\r\nHTTP/1.1 200"},
        {"GET /echo/1?name=..%2Fa%22%0D%0ASet-Cookie:%20%C3%A9 HTTP/1.0\r\n\r\n",
         "filename=\"_._a___Set-Cookie: __\"; filename*=UTF-8''_._a___Set-Cookie%3A%20%C3%A9\r\n"},
        {"GET /echo HTTP/1.0\r\n\r\n", "405 Method Not Allowed\r\nAllow: POST"},
        {"GET /echo/1/2 HTTP/1.0\r\n\r\n", " 404 "},
        {"GET /echo/%00 HTTP/1.0\r\n\r\n", " 400 "},
        {"GET /echo/1 HTTP/1.0\r\nHost: a\"b\r\n\r\n", " 400 "},
        {"GET /echo/1 HTTP/1.1\r\nConnection: close\r\n\r\n", " 400 "},
        {"GET /echo/1 HTTP/2.0\r\n\r\n", " 505 "},
        {"GET /echo/1 HTTP/1.1\nHost: h\n\n", " 400 "},
        {"GET /echo/1" HEAD "Name : value\r\n\r\n", " 400 "},
        {"GET /echo/1" HEAD " folded\r\n\r\n", " 400 "},
        {"\x16\x03\x01", " 400 "},
        {"POST /echo" HEAD "Content-Length: 1\r\nContent-Length: 1\r\n\r\na", " 400 "},
        {"POST /echo" HEAD "Content-Length: +1\r\n\r\na", " 400 "},
        {"POST /echo" HEAD "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", " 400 "},
        {"POST /echo" HEAD "Transfer-Encoding: gzip, chunked\r\n\r\n", " 501 "},
        {"POST /echo" HEAD "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n", " 400 "},
        // None of these waits for the body.
        {"POST /echo" HEAD "Content-Length: 11\r\n\r\n", " 413 "},
        {"POST /echo" HEAD "Content-Length: 99999999999999999999999\r\n\r\n", " 413 "},
        {"POST /echo" HEAD "Transfer-Encoding: chunked\r\n\r\n6\r\nabcdef\r\n5\r\n", " 413 "},
        {"POST /guarded" HEAD "Content-Length: 1000\r\n\r\n", " 401 "},
    };
    SCOPED(site) struct site site;
    site_init(&site, (struct http_limits){0});
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_answers(&site, cases[i][0], cases[i][1]);

    AUTO_FREE char *long_line = xasprintf("GET /%*s", HTTP_MAX_LINE, "");
    AUTO_FREE char *long_head = xasprintf("GET /" HEAD "A: %*s", HTTP_MAX_HEAD, "");
    assert_answers(&site, long_line, " 414 ");
    assert_answers(&site, long_head, " 431 ");

    // The unread body of a refused request is not taken for the next request.
    site.calls = 0;
    assert_answers(&site, "POST /guarded" HEAD "Content-Length: 33\r\n\r\nGET /echo/1" HEAD "\r\n", " 401 ");
    assert_int_equal(site.calls, 0);
}

TEST(slow_clients_are_sent_away)
{
    SCOPED(site) struct site site;
    site_init(&site, (struct http_limits){0, SHORT_NS, SHORT_NS, SHORT_NS, SHORT_NS});
    assert_answers(&site, "", "");
    assert_answers(&site, "GET /echo/1" HEAD "\r\n", "[1|]");
    assert_answers(&site, "POST /echo" HEAD "Content-Length: 5\r\n\r\nab", " 408 ");

    // A byte now and then earns no more time.
    AUTO_CLOSE int dripping = call_with(&site, "GET /echo/1" HEAD "A: ");
    SCOPED(buffer) struct buffer reply = {0};
    RUN_UNTIL(&site, drain(dripping, &reply) || send(dripping, "a", 1, MSG_NOSIGNAL) != 1);
    assert_has(buffer_text(&reply), " 408 ");

    AUTO_CLOSE int deaf = call_with(&site, "GET /stream" HEAD "\r\n");
    RUN_UNTIL(&site, site.departures);
    assert_in_range(site.written, 1, STREAM_BYTES / 2); // no more than the kernel's buffers took
    assert_true(recv(deaf, &(char){0}, 1, 0) == 1);
}

TEST(idle_connections_give_way_and_busy_ones_do_not)
{
    SCOPED(site) struct site site;
    site_init(&site, (struct http_limits){.connections = 1});
    AUTO_CLOSE int idle = call_with(&site, "GET /");
    int busy = call_with(&site, "GET /hold" HEAD "\r\n");
    RUN_UNTIL(&site, site.held);
    assert_true(recv(idle, &(char){0}, 1, 0) <= 0);
    assert_answers(&site, "GET /echo/1" HEAD "\r\n", " 503 ");
    assert_int_equal(site.departures, 0);
    close(busy);
    RUN_UNTIL(&site, site.departures);

    // An observer who comes late still hears that the client has left.
    int impatient = call_with(&site, "GET /park" HEAD "\r\n");
    shutdown(impatient, SHUT_WR);
    free(all_of(&site, impatient));
    hold(&site, site.held);
    RUN_UNTIL(&site, site.departures == 2);
}

static char *failure_of(struct site *site, const char *origin, const char *path, struct http_call_options options,
                        struct http_response *out)
{
    AUTO_FREE char *url = xasprintf("%s%s", origin, path);
    options.url = url;
    options.context = site;
    http_response_deinit(out);
    AUTO(error) struct error *err = http_call_wait(site->loop, &options, out);
    return error_describe(err);
}

#define ASSERT_CALL(origin, path, failure, ...)                                                                     \
    do {                                                                                                            \
        AUTO_FREE char *text = failure_of(&site, origin, path, (struct http_call_options){__VA_ARGS__}, &response); \
        *(failure) ? assert_has(text, failure) : assert_string_equal(text, "");                                     \
    } while (0)

static struct error *check_piece(void *context, const struct http_response *response, const void *data, size_t size)
{
    (void)response;
    struct site *site = context;
    for (size_t i = 0; i < size; i += 997)
        assert_int_equal(((const uint8_t *)data)[i], (uint8_t)((site->received + (int64_t)i) / PIECE));
    site->received += (int64_t)size;
    return NULL;
}

TEST(the_client_gets_all_or_an_error)
{
    SCOPED(site) struct site site;
    site_init(&site, (struct http_limits){0});
    SCOPED(http_response) struct http_response response = {0};
    AUTO(tls_trust) struct tls_trust *trust = NULL, *other = NULL;
    assert_succeeds(tls_trust_create(NULL, tls_identity_pin(site.identity), &trust));
    AUTO_FREE char *zeros = xasprintf("%064d", 0);
    assert_succeeds(tls_trust_create(NULL, zeros, &other));

    ASSERT_CALL(site.secure_url, "/stream", "", .trust = trust, .receive = check_piece);
    assert_true(site.received == site.written && site.received >= STREAM_BYTES);
    ASSERT_CALL(site.secure_url, "/program", "", .trust = trust, .max_body = GIB);
    SCOPED(buffer) struct buffer program = {0};
    assert_int_equal(file_read_whole("/proc/self/exe", GIB, &program), 0);
    assert_true(response.body.size == program.size && memcmp(response.body.data, program.data, program.size) == 0);

    AUTO_FREE char *large = xasprintf("%0500000d", 7);
    ASSERT_CALL(site.secure_url, "/guarded", "", "POST", .trust = trust, .bearer = "t", .body = large,
                .size = strlen(large));
    assert_true(response.body.size == strlen(large) + 3 && text_ends_with(buffer_text(&response.body), "07]"));
    ASSERT_CALL(site.url, "/guarded", "", "POST", .body = program.data, .size = program.size);
    assert_int_equal(response.status, 401);

    site.calls = 0;
    ASSERT_CALL(site.secure_url, "/echo/1", "not the pinned one", .trust = other, .retries = 9);
    ASSERT_CALL(site.secure_url, "/echo/1", "not trusted: self-signed", .retries = 9);
    assert_int_equal(site.calls, 0);
    ASSERT_CALL(site.url, "/half", "cut short", NULL);
    ASSERT_CALL(site.url, "/program", "larger than 1.00 KiB", .max_body = KIB);
    ASSERT_CALL(site.url, "/flaky", "", .retries = 9);
    AUTO(error) struct error *refusal = http_response_error(&response);
    assert_string_equal(refusal->message, "the server answered 409 Conflict: not now");
    assert_int_equal(site.calls, 3);
    ASSERT_CALL(site.url, "/hold?secret", "gave up waiting", .silence_ns = SHORT_NS);
}

TEST(addresses_are_taken_apart)
{
    SCOPED(url) struct url url = {0};
    assert_succeeds(url_parse("HTTPS://me:p%40ss@[FD00::1]:8443/a%20b?c=d#e", &url));
    AUTO_FREE char *origin = url_origin(&url);
    assert_string_equal(origin, "https://[fd00::1]:8443");
    assert_string_equal(url.user, "me:p@ss");
    assert_string_equal(url.path, "/a%20b");
    assert_string_equal(url.query, "c=d");
    const char *wrong[] = {
        "host:1", "ftp://h", "http://", "http://h:", "http://h:65536", "http://[h]", "http://h/a b", "http://h\\@"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(url_parse(wrong[i], &(struct url){0}));

    const char *list = ".corp.example, other.example,10.0.0.0/9,fd00::1";
    const char *covered[] = {"corp.example", "a.corp.example", "a.other.example", "10.127.0.1", "fd00::1"};
    const char *uncovered[] = {"acorp.example", "example", "10.128.0.1", "fd00::2"};
    for (size_t i = 0; i < COUNT_OF(covered); i++)
        assert_true(proxy_list_covers(list, covered[i]));
    for (size_t i = 0; i < COUNT_OF(uncovered); i++)
        assert_false(proxy_list_covers(list, uncovered[i]));
}

RUN_TESTS(cmocka_unit_test(requests_are_routed_or_refused), cmocka_unit_test(slow_clients_are_sent_away),
          cmocka_unit_test(idle_connections_give_way_and_busy_ones_do_not),
          cmocka_unit_test(the_client_gets_all_or_an_error), cmocka_unit_test(addresses_are_taken_apart))
