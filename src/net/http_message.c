#include "net/http_message.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define TOKEN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "!#$%&'*+-.^_`|~"

enum { MALFORMED = 400, LONGEST_LENGTH = 15 };

void http_head_deinit(struct http_head *head)
{
    free(head->method);
    free(head->target);
    fields_deinit(&head->headers);
    *head = (struct http_head){0};
}

// Takes a line and its CRLF, if they are there within `limit` bytes.
static int take_line(struct cursor *in, size_t limit, int too_long, struct cursor *line)
{
    size_t reach = MIN_OF(cursor_left(in), limit);
    const uint8_t *end = memchr(in->at, '\n', reach);
    if (!end)
        return reach == limit ? too_long : HTTP_NEEDS_MORE;
    if (end == in->at || end[-1] != '\r')
        return MALFORMED;
    *line = cursor_split(in, (size_t)(end - 1 - in->at));
    cursor_skip(in, 2);
    return HTTP_PARSED;
}

// A copy to cut up, or NULL if the line has a control character.
static char *copy_line(struct cursor line)
{
    for (const uint8_t *at = line.at; at < line.end; at++)
        if ((*at < ' ' && *at != '\t') || *at == 0x7f)
            return NULL;
    return xstrndup((const char *)line.at, cursor_left(&line));
}

static int take_version(const char *version, struct http_head *head)
{
    head->is_old = text_equal(version, "HTTP/1.0");
    if (head->is_old || text_equal(version, "HTTP/1.1"))
        return HTTP_PARSED;
    return text_starts_with(version, "HTTP/") ? 505 : MALFORMED;
}

static int take_start(char *line, enum http_kind kind, struct http_head *head)
{
    const char *first = strsep(&line, " "), *second = strsep(&line, " ");
    if (!second)
        return MALFORMED;
    if (kind == HTTP_RESPONSE) {
        head->status = strlen(second) == 3 && strspn(second, DIGITS) == 3 ? (int)strtol(second, NULL, 10) : 0;
        return head->status < 100 ? MALFORMED : take_version(first, head);
    }
    if (!line || !*first || first[strspn(first, TOKEN)] || !*second)
        return MALFORMED;
    head->method = xstrdup(first);
    head->target = xstrdup(second);
    return take_version(line, head);
}

static int take_header(char *line, struct http_head *head)
{
    size_t size = strspn(line, TOKEN);
    if (!size || line[size] != ':')
        return MALFORMED;
    if (head->headers.pairs.count == HTTP_MAX_HEADERS)
        return 431;
    line[size] = '\0';
    static const char *const single[] = {"Content-Length", "Transfer-Encoding", "Host", "Authorization"};
    for (size_t i = 0; i < COUNT_OF(single); i++)
        if (text_same(line, single[i]) && fields_get(&head->headers, line))
            return MALFORMED;
    fields_add(&head->headers, line, "%s", text_trim(line + size + 1));
    return HTTP_PARSED;
}

// RFC 9112, 6.3.
static int take_framing(enum http_kind kind, struct http_head *head)
{
    const char *coding = fields_get(&head->headers, "Transfer-Encoding");
    const char *length = fields_get(&head->headers, "Content-Length");
    if (kind == HTTP_RESPONSE && (head->status < 200 || head->status == 204 || head->status == 304))
        return HTTP_PARSED;
    if (coding) {
        head->body.state = BODY_CHUNK_SIZE;
        return length || head->is_old ? MALFORMED : text_same(coding, "chunked") ? HTTP_PARSED : 501;
    }
    if (!length) {
        head->body.state = kind == HTTP_RESPONSE ? BODY_UNTIL_CLOSE : BODY_ENDED;
        return HTTP_PARSED;
    }
    if (!*length || length[strspn(length, DIGITS)])
        return MALFORMED;
    head->body.left = strtoull(length, NULL, 10); // too many digits give the largest number
    head->body.state = head->body.left ? BODY_COUNTED : BODY_ENDED;
    return HTTP_PARSED;
}

// Finds the end of a head without copying anything, because it may be asked again for each byte that arrives.
static int split_head(struct cursor *in, struct cursor *head)
{
    if (cursor_left(in) >= 2 && memcmp(in->at, "\r\n", 2) == 0) // RFC 9112, 2.2
        cursor_skip(in, 2);
    if (cursor_left(in) && !isalpha(*in->at) && *in->at != '\r') // TLS, most likely
        return MALFORMED;
    struct cursor rest = *in, line;
    int result = take_line(&rest, HTTP_MAX_LINE, 414, &line);
    while (result == HTTP_PARSED && cursor_left(&line))
        result = take_line(&rest, HTTP_MAX_HEAD - (size_t)(rest.at - in->at), 431, &line);
    if (result == HTTP_PARSED)
        *head = cursor_split(in, (size_t)(rest.at - in->at));
    return result;
}

int http_head_parse(struct cursor *in, enum http_kind kind, struct http_head *out)
{
    struct cursor rest = *in, head = {0}, line;
    int result = split_head(&rest, &head);
    for (bool is_first = true; result == HTTP_PARSED; is_first = false) {
        if (take_line(&head, HTTP_MAX_HEAD, MALFORMED, &line) != HTTP_PARSED || (!is_first && !cursor_left(&line))) {
            *in = rest;
            return take_framing(kind, out);
        }
        AUTO_FREE char *text = copy_line(line);
        result = !text ? MALFORMED : is_first ? take_start(text, kind, out) : take_header(text, out);
    }
    return result;
}

static int take_chunk_line(struct http_body *body, struct cursor line)
{
    AUTO_FREE char *text = copy_line(line);
    if (!text)
        return MALFORMED;
    if (body->state == BODY_TRAILER) {
        body->state = *text ? BODY_TRAILER : BODY_ENDED;
        return ++body->left > HTTP_MAX_HEADERS ? 431 : HTTP_PARSED;
    }
    if (body->state == BODY_CHUNK_END) {
        body->state = BODY_CHUNK_SIZE;
        return *text ? MALFORMED : HTTP_PARSED;
    }
    size_t digits = strspn(text, DIGITS "abcdefABCDEF");
    if (!digits || digits > LONGEST_LENGTH || !strchr("; \t", text[digits]))
        return MALFORMED;
    body->left = strtoull(text, NULL, 16);
    body->state = body->left ? BODY_CHUNK : BODY_TRAILER;
    return HTTP_PARSED;
}

int http_body_parse(struct http_body *body, struct cursor *in, struct buffer *out)
{
    while (body->state != BODY_ENDED) {
        if (!cursor_left(in))
            return HTTP_NEEDS_MORE;
        if (body->state == BODY_UNTIL_CLOSE) {
            buffer_put(out, in->at, cursor_left(in));
            cursor_skip(in, cursor_left(in));
        } else if (body->state == BODY_COUNTED || body->state == BODY_CHUNK) {
            size_t size = MIN_OF(body->left, cursor_left(in));
            buffer_put(out, cursor_take(in, size), size);
            body->left -= size;
            if (!body->left)
                body->state = body->state == BODY_CHUNK ? BODY_CHUNK_END : BODY_ENDED;
        } else {
            struct cursor line;
            int result = take_line(in, HTTP_MAX_LINE, MALFORMED, &line);
            if (result == HTTP_PARSED)
                result = take_chunk_line(body, line);
            if (result != HTTP_PARSED)
                return result;
        }
    }
    return HTTP_PARSED;
}

bool http_lists(const struct fields *headers, const char *name, const char *word)
{
    const char *value = fields_get(headers, name);
    AUTO_FREE char *copy = value ? xstrdup(value) : NULL;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (text_same(text_trim(item), word))
            return true;
    return false;
}

const char *http_status_text(int status)
{
    static const struct {
        int status;
        const char *text;
    } texts[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {206, "Partial Content"},
        {301, "Moved Permanently"},
        {302, "Found"},
        {303, "See Other"},
        {304, "Not Modified"},
        {307, "Temporary Redirect"},
        {308, "Permanent Redirect"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {406, "Not Acceptable"},
        {407, "Proxy Authentication Required"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {410, "Gone"},
        {413, "Content Too Large"},
        {414, "URI Too Long"},
        {415, "Unsupported Media Type"},
        {422, "Unprocessable Content"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
        {505, "HTTP Version Not Supported"},
        {507, "Insufficient Storage"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].status == status)
            return texts[i].text;
    return status < 400 ? "Done" : "Failed";
}

void http_add_date(struct fields *headers, const char *name)
{
    char text[40];
    struct tm utc;
    strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&(time_t){time(NULL)}, &utc));
    fields_add(headers, name, "%s", text);
}
