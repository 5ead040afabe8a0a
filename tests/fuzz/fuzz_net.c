// Whatever comes over the network stays within bounds. The first byte chooses the parser.
#include "base/text.h"
#include "memory_file.h"
#include "net/crypto.h"
#include "net/http_connection.h"
#include "net/http_problem.h"
#include "net/jwt.h"
#include "net/proxy.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

// Feeds a message `step` bytes at a time.
static int parse(struct cursor message, size_t step, enum http_kind kind, struct http_head *head, struct buffer *body)
{
    int result = HTTP_NEEDS_MORE;
    struct cursor in = cursor_over(message.at, 0);
    for (bool has_head = false; result == HTTP_NEEDS_MORE && in.end < message.end;) {
        in.end += MIN_OF(step, (size_t)(message.end - in.end));
        if (!has_head)
            result = http_head_parse(&in, kind, head);
        has_head |= result == HTTP_PARSED;
        if (has_head)
            result = http_body_parse(&head->body, &in, body);
    }
    return result;
}

static void route(struct http_head *head)
{
    static const struct http_route routes[] = {{"GET", "/"}, {"GET", "/a/{id}"}, {"POST", "/files/{path*}"}, {0}};
    struct exchange *exchange = NEW(struct exchange);
    exchange->head = *head;
    exchange->head.headers = (struct fields){0};
    exchange->request = (struct http_request){.method = head->method, .headers = head->headers};
    *head = (struct http_head){0};
    if (!exchange_route(exchange, routes))
        return;
    struct http_request *request = &exchange->request;
    require(http_request_prefers(request, (const char *const[]){"text/plain", "application/json", NULL}) < 2);
    require(!strpbrk(request->origin, " \"<>@\\"));

    // No text can add a line to a head.
    http_offer_as_file(request, request->path);
    fields_add_all(&request->reply_headers, &request->query);
    SCOPED(buffer) struct buffer lines = {0};
    fields_put_headers(&lines, &request->reply_headers);
    size_t count = 0;
    for (size_t i = 0; i < lines.size; i++)
        count += lines.data[i] == '\n' || lines.data[i] == '\r';
    require(count == 2 * request->reply_headers.pairs.count);
    exchange_finish(exchange);
}

// How the bytes are cut into packets changes nothing.
static void try_message(struct cursor message, enum http_kind kind)
{
    SCOPED(http_head) struct http_head head = {0}, same_head = {0};
    SCOPED(http_response) struct http_response whole = {0}, same = {0};
    int result = parse(message, SIZE_MAX, kind, &head, &whole.body);
    require(parse(message, 1 + cursor_left(&message) / 64, kind, &same_head, &same.body) == result);
    require(whole.body.size == same.body.size &&
            memcmp(buffer_text(&whole.body), buffer_text(&same.body), whole.body.size) == 0);
    if (kind == HTTP_RESPONSE)
        error_destroy(http_response_error(&whole));
    else if (result == HTTP_PARSED)
        route(&head);
}

static void try_address(const char *text)
{
    SCOPED(url) struct url url = {0}, again = {0};
    error_destroy(url_parse(text, &url));
    if (url.host) {
        AUTO_FREE char *origin = url_origin(&url);
        require(!url_parse(origin, &again) && text_equal(url.host, again.host) && url.port == again.port);
    }
    proxy_list_covers(text, "10.1.2.3");
    proxy_list_covers(text, "fd00::1");
    proxy_list_covers(text, "a.example");

    SCOPED(buffer) struct buffer encoded = {0}, decoded = {0};
    base64_put(&encoded, text, strlen(text), strlen(text) % 2 ? BASE64_URL : BASE64_PLAIN);
    require(base64_decode(encoded.data, encoded.size, &decoded) && text_equal(buffer_text(&decoded), text));
}

// Nobody without the key makes a token that passes.
static void try_token(const char *text)
{
    static struct jwt_key *key;
    require(key || !jwt_key_generate(&key));
    SCOPED(jwt) struct jwt token = {0};
    AUTO(error) struct error *err = jwt_parse(text, &token);
    if (err)
        return;
    jwt_claim_has(&token, "aud", jwt_claim(&token, "sub"));
    err = jwt_verify(&token, key, 0);
    require(err);
}

static void try_key(struct cursor text)
{
    AUTO(json_tree) struct json_tree *tree = NULL;
    AUTO(jwt_key) struct jwt_key *key = NULL;
    error_destroy(json_tree_parse((const char *)text.at, cursor_left(&text), JSON_WITH_COMMENTS, &tree));
    if (tree)
        error_destroy(jwt_key_read(&tree->root, &key));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    uint8_t choice = cursor_u8(&in);
    AUTO_FREE char *text = xstrndup((const char *)in.at, cursor_left(&in));
    if (choice == 'Q' || choice == 'R')
        try_message(in, choice == 'Q' ? HTTP_REQUEST : HTTP_RESPONSE);
    else if (choice == 'T')
        try_token(text);
    else if (choice == 'K')
        try_key(in);
    else
        try_address(text);
    return 0;
}
