#include "check.h"

#include <math.h>

#include "analysis/percentile.h"
#include "base/text.h"
#include "capture/redact.h"
#include "decode/activity_path.h"
#include "decode/open_operations.h"
#include "decode/routes.h"
#include "decode/sql_shape.h"

TEST(a_shape_has_no_literal)
{
    static const struct {
        const char *sql, *shape;
        bool is_mysql;
    } cases[] = {
        {"  SELECT a1,\n\t\"b'2\" FROM t2 WHERE x = -1.5e+3 ", "SELECT a1, \"b'2\" FROM t2 WHERE x = -?"},
        {"x = 'it''s' AND y = N'é' AND z = 0xFF", "x = ? AND y = ? AND z = ?"},
        {"IN (1, 2,'a' , 4) OR IN (5)", "IN (?, ...) OR IN (?)"},
        {"$1, @p0, $a$ $$secret $a$, b", "$1, @p0, ?, b"},
        {"E'a\\'secret' || 'c:\\' || d", "? || ? || d"},
        {"q'[it's secret]' a", "? a"},
        {"'a\\'secret' `b` \"secret\"", "? `b` ?", true},
        {"-- it's secret\nSELECT /* 'secret */ a /* secret", "SELECT a"},
        {"t.[Customer's name] = 'secret' AND [Line 2] = 3", "t.[Customer's name] = ? AND [Line 2] = ?"},
        {"ARRAY[E'a]secret'] || ARRAY ['b]secret'] || c[4]", "ARRAY[?] || ARRAY [?] || c[?]"},
        {"# it's secret\nSELECT 'secret'", "SELECT ?", true},
        {"a = 'cut secret", "a = ?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer) struct buffer shape = {0};
        sql_put_shape(cases[i].sql, cases[i].is_mysql, &shape);
        assert_string_equal(buffer_text(&shape), cases[i].shape);
    }
}

TEST(routes_are_rebuilt_or_guessed)
{
    static const char *const cases[][3] = {
        {"/a/1/b/1", "[x, 1],[y, 1]", "/a/{x}/b/{y}"},
        {"/v1/1", "[id, 1]", "/v1/{id}"},
        {"/Home/Edit/7", "[action, Edit],[controller, Home],[id, 7]", "/Home/Edit/{id}"},
        {"/f/a.b.txt", "[name, a.b],[type, txt]", "/f/{name}.{type}"},
        {"/list", "[size, 10]", "/list"},
        {"/u/%C3%A9%2Fx", "[name, é%2Fx]", "/u/{name}"},
        {"/v2/oauth2/42/x?id=1", NULL, "/v2/oauth2/{id}/x"},
        {"/o/e32adc4a-02ee-4f9f-ba9c-70cfdafed0cb", NULL, "/o/{id}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer) struct buffer route = {0};
        if (cases[i][1])
            route_put_known(cases[i][0], cases[i][1], &route);
        else
            route_put_guessed(cases[i][0], &route);
        assert_string_equal(buffer_text(&route), cases[i][2]);
    }
}

static char *random_text(uint64_t *seed, const char *alphabet)
{
    size_t size = random_next(seed) % 12;
    char *text = xcalloc(size + 1, 1);
    while (size--)
        text[size] = alphabet[random_next(seed) % strlen(alphabet)];
    return text;
}

// The sanitizers watch for reading past the end.
TEST(no_text_makes_a_shape_or_a_route_grow_much)
{
    uint64_t seed = 5;
    for (int i = 0; i < 100000; i++) {
        AUTO_FREE char *sql = random_text(&seed, "'\"$\\qe[1,-/* "), *path = random_text(&seed, "/a1%2F."),
                       *values = random_text(&seed, "[], a1");
        SCOPED(buffer) struct buffer out = {0};
        sql_put_shape(sql, i % 2, &out);
        route_put_known(path, values, &out);
        assert_true(out.size <= 3 * strlen(sql) + strlen(path) + strlen(values));
    }
}

static struct activity_path path_of(struct guid id)
{
    uint32_t words[4];
    memcpy(words, &id, sizeof words);
    words[3] = (words[0] + words[1] + words[2] + 0x599d99ad) ^ 4312;
    memcpy(&id, words, sizeof id);
    struct activity_path path;
    activity_path_read(&id, &path);
    return path;
}

TEST(an_activity_id_holds_its_ancestors)
{
    static const struct guid parents_and_children[][2] = {
        {{{0x17}}, {{0x17, 0x10}}},                                           // 1/7, 1/7/1
        {{{0x1c, 0x0d}}, {{0x1c, 0x0d, 0x20}}},                               // 1/13, 1/13/2
        {{{0x1d, 0x0f, 0x04}}, {{0x1d, 0x0f, 0x04, 0xc1, 0x00}}},             // 1/1039, 1/1039/256
        {{{0x1e, 0x00, 0x00, 0x01}}, {{0x1e, 0x00, 0x00, 0x01, 0xbc, 0x05}}}, // 1/65536, 1/65536$5
    };
    for (size_t i = 0; i < COUNT_OF(parents_and_children); i++) {
        struct activity_path parent = path_of(parents_and_children[i][0]), child = path_of(parents_and_children[i][1]);
        assert_int_equal(parent.depth, 2);
        assert_int_equal(child.depth, 3);
        assert_int_equal(child.keys[1], activity_path_key(&parent));
    }
}

static void count_delivery(void *context, const struct operation *operation)
{
    uint64_t *counts = context;
    counts[text_equal(operation->name, OPERATION_NAME_OTHER)]++;
}

TEST(operations_that_never_end_and_names_that_never_repeat_are_bounded)
{
    enum { COUNT = 150000 };
    uint64_t counts[2] = {0};
    SCOPED(open_operations) struct open_operations open;
    open_operations_init(&open, (struct operation_sink){counts, count_delivery});
    for (uint64_t i = 1; i <= COUNT; i++) {
        struct tracked model = {{.kind = OPERATION_ACTIVITY, .source = "Jobs"}, .pair_key = i};
        open_operations_begin(&open, &model)->title = xasprintf("job %d", (int)i);
    }
    assert_int_equal(open.count, 100000);
    open_operations_end_all(&open);
    assert_int_equal(counts[false], OPERATION_NAME_LIMIT);
    assert_int_equal(counts[true], COUNT - OPERATION_NAME_LIMIT);
}

TEST(overlapping_waits_count_once)
{
    struct operation_clock clock = {0};
    struct operation operation = {.end_ns = 100};
    struct operation_meter meter = operation_meter_start(&clock);
    static const struct {
        int64_t time_ns;
        enum time_part part;
        int change;
    } steps[] = {{10, PART_DATABASE, +1}, {20, PART_DATABASE, +1}, {30, PART_LOCK, +1},     {33, PART_GC, +1},
                 {40, PART_GC, -1},       {45, PART_LOCK, -1},     {50, PART_DATABASE, -1}, {70, PART_DATABASE, -1}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        operation_clock_advance(&clock, steps[i].time_ns);
        operation_meter_read(&meter, &clock, &operation);
        meter.waits[steps[i].part] += (uint32_t)steps[i].change;
        clock.is_paused = meter.waits[PART_GC];
    }
    assert_int_equal(operation.parts_ns[PART_GC], 7);
    assert_int_equal(operation.parts_ns[PART_LOCK], 8);
    assert_int_equal(operation.parts_ns[PART_DATABASE], 45);
    assert_int_equal(operation_other_wait_ns(&operation), 40);
}

TEST(a_histogram_is_within_one_percent_of_the_sorted_values)
{
    uint64_t seed = 9;
    SCOPED(histogram) struct histogram histogram = {0};
    SCOPED(number_list) struct number_list all = {0};
    for (int i = 0; i < 200000; i++) {
        double value = exp((double)(random_next(&seed) % 1000000) / 50000 - 8);
        histogram_add(&histogram, value);
        *array_push(&all) = value;
    }
    number_list_sort(&all);
    for (int percent = 1; percent <= 100; percent++) {
        double ratio = histogram_percentile(&histogram, percent) / number_list_percentile(&all, percent);
        assert_true(ratio >= 1 && ratio <= (percent == 100 ? 1 : 1.01));
    }
    assert_true(histogram.buckets.count < 4000);
}

TEST(every_tag_with_a_connection_string_is_emptied)
{
    SCOPED(buffer) struct buffer payload = {0}, scratch = {0}, text = {0};
    text_encode_utf16z(&payload, "[db.connection_string, a],[b],[db.name, é],[db.client.connection.pool.name, c],"
                                 "[error.type, 1],[db.npgsql.data_source, Host=d]");
    struct cursor redacted = redact_connection_string(cursor_over(payload.data, payload.size), &scratch);
    text_put_utf16(&text, cursor_utf16z(&redacted));
    assert_string_equal(buffer_text(&text), "[db.connection_string, ],[db.name, é],[db.client.connection.pool.name, ],"
                                            "[error.type, 1],[db.npgsql.data_source, ]");
}

RUN_TESTS(cmocka_unit_test(a_shape_has_no_literal), cmocka_unit_test(routes_are_rebuilt_or_guessed),
          cmocka_unit_test(no_text_makes_a_shape_or_a_route_grow_much),
          cmocka_unit_test(an_activity_id_holds_its_ancestors),
          cmocka_unit_test(operations_that_never_end_and_names_that_never_repeat_are_bounded),
          cmocka_unit_test(overlapping_waits_count_once),
          cmocka_unit_test(a_histogram_is_within_one_percent_of_the_sorted_values),
          cmocka_unit_test(every_tag_with_a_connection_string_is_emptied))
