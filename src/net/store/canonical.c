#include "net/store/canonical.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "net/url.h"

enum { METADATA_BYTES = 2000 }; // S3 takes 2 KB

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct field_pair *)a)->name, ((const struct field_pair *)b)->name);
}

void canonical_sort(struct fields *fields)
{
    array_sort(&fields->pairs, compare_names);
}

void canonical_put_query(struct buffer *out, const struct fields *query)
{
    array_each (pair, &query->pairs) {
        buffer_printf(out, "%s%s=", pair == query->pairs.items ? "" : "&", pair->name);
        url_put_encoded(out, pair->value);
    }
}

void canonical_add_header(struct fields *headers, const char *prefix, const char *name, const char *value)
{
    SCOPED(buffer) struct buffer plain = {0};
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        if (*at != ' ' || (plain.size && at[1] && at[1] != ' ')) // servers trim blanks, and fold runs of them
            buffer_put_char(&plain, *at >= ' ' && *at <= '~' ? (char)*at : '_');
    AUTO_FREE char *whole = xasprintf("%s%s", prefix, name);
    if (plain.size && !fields_get(headers, whole))
        fields_add(headers, whole, "%s", buffer_text(&plain));
}

void canonical_add_metadata(struct fields *headers, const char *prefix, const struct fields *metadata)
{
    size_t room = METADATA_BYTES;
    array_each (pair, &metadata->pairs) {
        AUTO_FREE char *name = xasprintf("%s%s", isalpha((unsigned char)*pair->name) ? "" : "_", pair->name);
        for (char *at = name; *at; at++)
            *at = isalnum((unsigned char)*at) ? *at : '_';
        size_t size = strlen(name) + strlen(pair->value);
        if (size <= room) {
            canonical_add_header(headers, prefix, name, pair->value);
            room -= size;
        }
    }
}
