#include "decode/operation_names.h"

#include "base/text.h"
#include "decode/operation_events.h"
#include "decode/routes.h"
#include "decode/sql_shape.h"

enum { LONGEST_NAME = 8192, NOT_FOUND = 404 };

void operation_names_deinit(struct operation_names *names)
{
    interner_deinit(&names->names);
    interner_deinit(&names->words);
    buffer_deinit(&names->scratch);
}

static void put_request(const struct operation *request, const char *route_values, struct buffer *out)
{
    const char *detail = request->detail ? request->detail : "";
    AUTO_FREE char *path = xstrndup(detail, strcspn(detail, "?"));
    if (route_values)
        route_put_known(path, route_values, out);
    else if (request->status == NOT_FOUND)
        buffer_puts(out, "[no route]"); // or a scanner's guesses would use up the names
    else
        route_put_guessed(path, out);
}

static void put_call(const char *url, struct buffer *out)
{
    const char *host = strstr(url, "://"), *path = strchrnul(host ? host + 3 : url, '/');
    buffer_put(out, url, (size_t)(path - url));
    route_put_guessed(path, out);
}

static void put_name(const struct operation *operation, struct name_parts parts, struct buffer *out)
{
    const char *detail = operation->detail ? operation->detail : "";
    if (operation->kind == OPERATION_ACTIVITY) {
        buffer_printf(out, "%s/%s", operation->source, parts.title ? parts.title : "");
    } else if (operation->kind == OPERATION_COMMAND) {
        sql_put_shape(*detail ? detail : "[statement not recorded]", operation_source_is_mysql(operation->source), out);
    } else {
        if (parts.title) {
            buffer_puts(out, parts.title);
            buffer_put_char(out, ' ');
        }
        if (operation->kind == OPERATION_REQUEST)
            put_request(operation, parts.route_values, out);
        else
            put_call(detail, out);
    }
}

void operation_names_give(struct operation_names *names, struct operation *operation, struct name_parts parts)
{
    struct buffer *name = &names->scratch;
    name->size = 0;
    buffer_put_u8(name, (uint8_t)('0' + operation->kind));
    put_name(operation, parts, name);
    name->size = MIN_OF(name->size, LONGEST_NAME);

    bool is_new = !interner_find(&names->names, name->data, name->size);
    if (is_new && names->counts[operation->kind] == OPERATION_NAME_LIMIT) {
        name->size = 1;
        buffer_puts(name, OPERATION_NAME_OTHER);
        is_new = false;
    }
    operation->name_id = interner_add(&names->names, name->data, name->size);
    operation->name = interner_text(&names->names, operation->name_id) + 1;
    names->counts[operation->kind] += is_new;
}

const char *operation_names_keep(struct operation_names *names, const char *word)
{
    if (interner_limit(&names->words) > OPERATION_NAME_LIMIT && !interner_find(&names->words, word, strlen(word)))
        return OPERATION_NAME_OTHER;
    return interner_text(&names->words, interner_add_text(&names->words, word));
}
