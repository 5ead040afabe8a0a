#include "net/http_problem.h"

#include "base/json_tree.h"
#include "base/text.h"
#include "net/http_message.h"

enum { LONGEST_CAUSE = 600, LARGEST_PROBLEM = 64 * 1024 };

char *http_response_element(const struct http_response *response, const char *name)
{
    static const char *const entities[][2] = {{"&amp;", "&"},  {"&lt;", "<"},   {"&gt;", ">"}, {"&quot;", "\""},
                                              {"&apos;", "'"}, {"&#34;", "\""}, {"&#39;", "'"}};
    AUTO_FREE char *body = xstrndup(response->body.size ? response->body.data : "", response->body.size);
    AUTO_FREE char *tag = xasprintf("<%s>", name);
    const char *at = strstr(body, tag);
    if (!at)
        return NULL;
    struct buffer text = {0};
    for (at += strlen(tag); *at && *at != '<';) {
        size_t i = 0;
        while (i < COUNT_OF(entities) && !text_starts_with(at, entities[i][0]))
            i++;
        buffer_put(&text, i < COUNT_OF(entities) ? entities[i][1] : at, 1);
        at += i < COUNT_OF(entities) ? strlen(entities[i][0]) : 1;
    }
    return buffer_detach(&text);
}

// Only a message's first line is kept: Azure goes on with ids, and both stores may quote the request in other elements.
static char *cause_of(const struct http_response *response)
{
    AUTO_FREE char *code = http_response_element(response, "Code"),
                   *message = http_response_element(response, "Message");
    if (code)
        return message ? xasprintf("%s: %.*s", code, (int)strcspn(message, "\r\n"), message) : STEAL(code);
    AUTO(json_tree) struct json_tree *tree = NULL;
    if (response->body.size <= LARGEST_PROBLEM)
        error_destroy(json_tree_parse(response->body.data, response->body.size, JSON_PLAIN, &tree));
    const struct json_node *problem = tree ? &tree->root : NULL;
    return xstrdup(json_text(json_member(problem, "detail"), json_text(json_member(problem, "title"), "")));
}

struct error *http_response_error(const struct http_response *response)
{
    AUTO_FREE char *cause = cause_of(response);
    return error_create(ERROR_UNREACHABLE, "the server answered %d %s%s%.*s", response->status,
                        http_status_text(response->status), *cause ? ": " : "", LONGEST_CAUSE, cause);
}
