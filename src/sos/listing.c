#include "sos/listing.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

// Strings that agree this far, and in their length, count as one, as they do for SOS.
enum { COMPARED_UNITS = 1024, SHOWN_COLUMNS = 128, NUMBER_WIDTH = 14 };

void listing_deinit(struct listing *listing)
{
    array_deinit(&listing->sums);
    map_deinit(&listing->places);
    interner_deinit(&listing->texts);
    buffer_deinit(&listing->text);
}

// There may be millions of rows, and printf would take most of the time.
static void put_hex(struct buffer *out, uint64_t value, size_t width, char padding)
{
    size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4, size = MAX_OF(digits, width);
    char *at = buffer_reserve(out, size);
    memset(at, padding, size - digits);
    for (size_t i = 1; i <= digits; i++, value >>= 4)
        at[size - i] = "0123456789abcdef"[value & 15];
    out->size += size;
}

static void print_row(struct listing *listing, const struct clr_object *object)
{
    struct output *output = listing->shell->options.output;
    struct buffer *out = &output->buffer;
    if (listing->style.only_addresses) {
        put_hex(out, object->address, 12, '0');
    } else {
        if (!listing->has_rows)
            session_print(listing->shell, "%16s %16s %*s", "Address", "MT", NUMBER_WIDTH, "Size");
        struct formatted size = format_count((int64_t)object->size);
        put_hex(out, object->address, 16, ' ');
        put_hex(out, object->type->method_table, 17, ' ');
        buffer_fill(out, ' ', 1 + NUMBER_WIDTH - MIN_OF(strlen(size.text), NUMBER_WIDTH));
        buffer_puts(out, size.text);
        buffer_puts(out, object->type->is_free ? " Free" : " ");
    }
    buffer_put_char(out, '\n');
    output_pace(output);
    listing->has_rows = true;
}

static struct listing_sum *find_sum(struct listing *listing, const struct clr_object *object)
{
    uint32_t text = 0;
    if (listing->style.by_text) {
        listing->text.size = 0;
        clr_put_string(listing->shell->clr, object->address, COMPARED_UNITS, &listing->text);
        text = interner_add_text(&listing->texts, buffer_text(&listing->text));
    }
    uint64_t *place =
        map_at(&listing->places, listing->style.by_text ? map_pair(text, object->length) : object->type->method_table);
    if (!*place) {
        struct listing_sum sum = {object->type, text, (uint32_t)listing->sums.count};
        *array_push(&listing->sums) = sum;
        *place = listing->sums.count;
    }
    return &listing->sums.items[*place - 1];
}

void listing_add(struct listing *listing, const struct clr_object *object)
{
    if (!listing->style.only_sums || listing->style.only_addresses)
        print_row(listing, object);
    if (!listing->latest || listing->latest->type != object->type || listing->style.by_text)
        listing->latest = find_sum(listing, object);
    listing->latest->count++;
    listing->latest->bytes += object->size;
}

static int compare_bytes(const void *left, const void *right)
{
    const struct listing_sum *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : COMPARE(a->order, b->order);
}

static int compare_counts(const void *left, const void *right)
{
    const struct listing_sum *a = left, *b = right;
    return a->count != b->count ? COMPARE(a->count, b->count) : COMPARE(a->order, b->order);
}

static void print_texts(struct listing *listing)
{
    unsigned columns = output_terminal_width(listing->shell->options.output), taken = 2 * (NUMBER_WIDTH + 1);
    SCOPED(buffer) struct buffer printable = {0}, shown = {0};
    for (size_t i = 0; i < listing->sums.count && session_goes_on(listing->shell); i++) {
        const struct listing_sum *sum = &listing->sums.items[i];
        printable.size = shown.size = 0;
        text_put_printable(&printable, interner_text(&listing->texts, sum->text));
        text_put_shortened(&shown, buffer_text(&printable), columns > 2 * taken ? columns - taken : SHOWN_COLUMNS);
        session_print(listing->shell, "%*s %*s %s", NUMBER_WIDTH, format_count((int64_t)sum->count).text, NUMBER_WIDTH,
                      format_count((int64_t)sum->bytes).text, buffer_text(&shown));
    }
}

static int widen(int width, uint64_t number)
{
    return MAX_OF(width, (int)strlen(format_count((int64_t)number).text));
}

static void print_types(const struct listing *listing)
{
    int table_width = 0, count_width = (int)strlen("Count"), size_width = (int)strlen("TotalSize");
    uint64_t count = 0, bytes = 0;
    array_each (sum, &listing->sums) {
        int digits = snprintf(NULL, 0, "%012" PRIx64, sum->type->method_table);
        table_width = MAX_OF(table_width, digits);
        count_width = widen(count_width, sum->count);
        size_width = widen(size_width, sum->bytes);
        count += sum->count;
        bytes += sum->bytes;
    }
    session_print(listing->shell, "%*s %*s %*s Class Name", table_width, "MT", count_width, "Count", size_width,
                  "TotalSize");
    array_each (sum, &listing->sums)
        session_print(listing->shell, "%*.12" PRIx64 " %*s %*s %s", table_width, sum->type->method_table, count_width,
                      format_count((int64_t)sum->count).text, size_width, format_count((int64_t)sum->bytes).text,
                      sum->type->name);
    session_print(listing->shell, "Total %s objects, %s bytes", format_count((int64_t)count).text,
                  format_count((int64_t)bytes).text);
}

// The sums of a walk that was cut short would be wrong.
bool listing_finish(struct listing *listing)
{
    if (!listing->sums.count || listing->style.only_addresses || !session_goes_on(listing->shell))
        return listing->sums.count;
    listing->latest = NULL;
    array_sort(&listing->sums, listing->style.by_count ? compare_counts : compare_bytes);
    if (listing->has_rows)
        session_blank(listing->shell);
    session_print(listing->shell, "Statistics:");
    if (listing->style.by_text)
        print_texts(listing);
    else
        print_types(listing);
    return true;
}
