// The syntax of HTTP/1.1 (RFC 9112), for both the server and the client. It is strict wherever two readers of one
// message could disagree about its end.
#pragma once
#include "base/cursor.h"
#include "net/fields.h"

enum { HTTP_MAX_LINE = 8 * 1024, HTTP_MAX_HEAD = 32 * 1024, HTTP_MAX_HEADERS = 100 };

// Parsing gives one of these, or the status with which a server refuses the message.
enum { HTTP_NEEDS_MORE = 0, HTTP_PARSED = 1 };

enum http_kind { HTTP_REQUEST, HTTP_RESPONSE };

enum http_body_state {
    BODY_ENDED,
    BODY_COUNTED,
    BODY_UNTIL_CLOSE,
    BODY_CHUNK_SIZE,
    BODY_CHUNK,
    BODY_CHUNK_END,
    BODY_TRAILER
};

struct http_body {
    enum http_body_state state;
    uint64_t left; // of a counted body, or of a chunk
};

struct http_head {
    char *method, *target; // of a request
    int status;            // of a response
    bool is_old;           // HTTP/1.0
    struct fields headers;
    struct http_body body;
};

void http_head_deinit(struct http_head *head);

// Moves `in` only past a whole head. `out` starts zeroed.
int http_head_parse(struct cursor *in, enum http_kind kind, struct http_head *out);

// Appends what `in` has of the body to `out`. HTTP_PARSED is its end.
int http_body_parse(struct http_body *body, struct cursor *in, struct buffer *out);

// Whether a header such as Connection lists `word`.
bool http_lists(const struct fields *headers, const char *name, const char *word);

// "Not Found".
const char *http_status_text(int status);

// Adds the present time in HTTP's form.
void http_add_date(struct fields *headers, const char *name);
