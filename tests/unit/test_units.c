#include "check.h"

#include "base/buffer.h"
#include "base/units.h"

TEST(durations_parse)
{
    static const struct {
        const char *text;
        int64_t ms;
    } cases[] = {{"00:02:00", 120000},   {"00:00:00:30", 30000},
                 {"00:00:01:00", 60000}, {"00:00:00:60", 60000},
                 {"00:00:90", 90000},    {"1.00:00:00", 86400000},
                 {"00:00:01.5", 1500},   {"01:30", 5400000},
                 {"24:00:00", 86400000}, {"30", 30000},
                 {"0.25", 250},          {"500ms", 500},
                 {"90s", 90000},         {"1h30m", 5400000},
                 {"2 min", 120000},      {"0", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t ns = -1;
        assert_succeeds(duration_parse(cases[i].text, &ns));
        assert_int_equal(ns, cases[i].ms * NS_PER_MS);
    }
}

TEST(what_is_no_duration_is_refused)
{
    static const char *const cases[] = {
        "", "-1", "1e3", "0x10", "ten", "5x", "1:", ":30", "1h3", "1:2:3:4:5", "1.2:3:4:5", "999999999d", "s", "1,5s"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(duration_parse(cases[i], &(int64_t){0}));
}

TEST(sizes_parse)
{
    int64_t bytes = 0;
    assert_succeeds(size_parse("20MB", &bytes));
    assert_int_equal(bytes, 20000000);
    assert_succeeds(size_parse("1.5GiB", &bytes));
    assert_int_equal(bytes, 3 * GIB / 2);
    assert_fails(size_parse("20 parsecs", &bytes));
}

TEST(quantities_read_well)
{
    assert_string_equal(format_duration(850 * NS_PER_US).text, "850 us");
    assert_string_equal(format_duration(999999).text, "1.00 ms");
    assert_string_equal(format_duration(125 * NS_PER_SECOND).text, "2 min 5 s");
    assert_string_equal(format_size(1536).text, "1.50 KiB");
    assert_string_equal(format_count(-123456).text, "-123,456");
    assert_string_equal(format_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
    assert_string_equal(format_utc(INT64_C(1709210096250) * NS_PER_MS).text, "2024-02-29T12:34:56.250Z");

    SCOPED(buffer) struct buffer text = {0};
    buffer_put_decimal(&text, -1050, 6);
    buffer_put_char(&text, ' ');
    buffer_put_decimal(&text, 2000, 3);
    assert_string_equal(buffer_text(&text), "-0.00105 2");
}

RUN_TESTS(cmocka_unit_test(durations_parse), cmocka_unit_test(what_is_no_duration_is_refused),
          cmocka_unit_test(sizes_parse), cmocka_unit_test(quantities_read_well))
