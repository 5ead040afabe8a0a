#include "check.h"
#include "monitor/rules/sensor.h"
#include "monitor/rules/tokens.h"

#include <math.h>

static void globs(void **state)
{
    (void)state;
    static const struct {
        const char *glob, *path;
        bool matches;
    } cases[] = {
        {"**/*", "/", true},           {"/api/**/*", "/API/a/b", true},
        {"/api/**/*", "/api/a", true}, {"/api/**/*", "/web/a", false},
        {"/api/*", "/api/a/b", false}, {"**/*.js", "/a/b.js", true},
        {"**/*.js", "/b.js/c", false}, {"**/v1/*.html", "/v1/v1/a.html", true},
        {"/a", "/ab", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(path_matches(cases[i].glob, cases[i].path), cases[i].matches);
}

static void arguments(void **state)
{
    (void)state;
    const char *at = " a\t\"b c\"d \"\" \\\"e\\f \"g\"\"h\" i\\\\\"j k\"";
    static const char *const words[] = {"a", "b cd", "", "\"e\\f", "g\"h", "i\\j k"};
    SCOPED(buffer) struct buffer word = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        assert_true(arguments_next(&at, &word));
        assert_string_equal(buffer_text(&word), words[i]);
    }
    assert_false(arguments_next(&at, &word));
}

// A reading each second. Returns the second in which the trigger first fires, or 0.
static size_t first_firing(enum trigger_kind kind, const double *values, size_t count)
{
    struct trigger_plan plan = {kind, NULL, 3 * NS_PER_SECOND, "P", "c", .above = 50, .below = NAN};
    SCOPED(sensor) struct sensor sensor = {&plan};
    struct reading reading = {0, "P", "c", "", "", "", "", "", .interval_ns = NS_PER_SECOND};
    for (size_t second = 1; second <= count; second++) {
        reading.value = values[second - 1];
        if (sensor_take_reading(&sensor, &reading, (int64_t)second * NS_PER_SECOND))
            return second;
    }
    return 0;
}

static void windows(void **state)
{
    (void)state;
    assert_int_equal(first_firing(TRIGGER_COUNTER, (double[]){90, 90, 50, 90, 90, NAN, 51, 51, 51}, 9), 9);
    assert_int_equal(first_firing(TRIGGER_EXCEPTION_RATE, (double[]){100, 0, 0, 100, 50, 0, 101}, 7), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(globs), cmocka_unit_test(arguments), cmocka_unit_test(windows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
