#include "check.h"

#include "analysis/series.h"
#include "base/pattern.h"
#include "render/findings.h"

static void assert_holds(struct output *out, const char *expected)
{
    AUTO_FREE char *text = buffer_detach(&out->buffer);
    if (!strstr(text, expected))
        fail_msg("'%s' is not in:\n%s", expected, text);
}

TEST(a_columns_title_cannot_break_a_markdown_table)
{
    AUTO(report) struct report *report = report_create("query", NULL);
    TABLE_ADD(report_add_table(report, "rows", "", &(struct column){"a", "a || b*c"}, 1), value_text("x"));
    struct output out = {0};
    render_markdown(report, &out);
    assert_holds(&out, "| a \\|\\| b\\*c |\n|---|\n");
}

TEST(one_wide_cell_does_not_widen_a_piped_table)
{
    static const struct column columns[] = {{"a", "A"}, {"b", "B"}};
    AUTO(report) struct report *report = report_create("counters", NULL);
    struct table *table = report_add_table(report, "rows", "", columns, COUNT_OF(columns));
    AUTO_FREE char *wide = xasprintf("%0200d", 0), *expected = xasprintf("  %s  1\n  short  2\n", wide);
    TABLE_ADD(table, value_text(wide), value_text("1"));
    TABLE_ADD(table, value_text("short"), value_text("2"));
    struct output out = {0};
    render_text(report, &(struct text_style){0}, &out);
    assert_holds(&out, expected);
}

static struct report *doctors_report(void)
{
    static const struct column findings[] = {{"id"}, {"severity"}, {"title"}, {"culprit"}, {"caused_by"}};
    static const struct column checks[] = {{"id"}, {"result"}, {"detail"}};
    struct report *report = report_create("doctor", NULL);
    report_add_field(report, "verdict", NULL, UNIT_TEXT, value_text("nothing wrong"));
    report_add_field(report, "critical", NULL, UNIT_COUNT, value_integer(0));
    report_add_field(report, "warnings", NULL, UNIT_COUNT, value_integer(0));
    report_add_field(report, "notes", NULL, UNIT_COUNT, value_integer(0));
    report_add_table(report, "findings", "", findings, COUNT_OF(findings));
    report_add_table(report, "checks", "", checks, COUNT_OF(checks));
    return report;
}

TEST(a_check_may_have_a_long_id)
{
    AUTO(report) struct report *report = doctors_report();
    TABLE_ADD(report_find_table(report, "checks"), value_text("an-id-that-is-wider-than-its-column"),
              value_text("passed"), value_text("well"));
    struct output out = {0};
    render_findings_text(report, &(struct text_style){0}, &out);
    assert_holds(&out, "its-column well\n");
}

TEST(a_symptom_follows_from_the_cause_in_its_own_place)
{
    static const char *const rows[][3] = {{"cause", "A"}, {"cause", "B"}, {"symptom", "B", "cause"}};
    AUTO(report) struct report *report = doctors_report();
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        TABLE_ADD(report_find_table(report, "findings"), value_text(rows[i][0]), value_text("info"), value_text(""),
                  value_text(rows[i][1]), value_text(rows[i][2]));
    struct output out = {0};
    render_findings_text(report, &(struct text_style){0}, &out);
    assert_holds(&out, "[symptom, follows from 2]");
}

static const char *trend_of(const double *values, size_t count)
{
    struct series series = {0};
    for (size_t i = 0; i < count; i++)
        series_add(&series, (int64_t)i, values[i]);
    return series_trend(&series);
}

TEST(a_few_values_make_no_trend_by_chance)
{
    assert_null(trend_of((double[]){9, 4, 5, 3}, 4));
    assert_string_equal(trend_of((double[]){9, 7, 5, 3}, 4), "falling");
    assert_string_equal(trend_of((double[]){1, 3, 2, 4, 3, 5, 4, 6}, 8), "rising");
    assert_string_equal(trend_of((double[]){5, 5, 5}, 3), "steady");
}

static bool matches(const char *source, const char *text)
{
    AUTO(pattern) struct pattern *pattern = NULL;
    assert_succeeds(pattern_create(source, &pattern));
    return pattern_matches(pattern, text);
}

TEST(a_pattern_has_digits_inside_brackets_too)
{
    assert_true(matches("^v[\\d.]+$", "v1.20"));
    assert_true(matches("^[[:alpha:]\\d]+-\\d$", "a1-2"));
    assert_true(matches("^[]\\d]+\\[\\d$", "]1[2"));
    assert_false(matches("[^\\d]", "12"));
}

RUN_TESTS(cmocka_unit_test(a_columns_title_cannot_break_a_markdown_table),
          cmocka_unit_test(one_wide_cell_does_not_widen_a_piped_table), cmocka_unit_test(a_check_may_have_a_long_id),
          cmocka_unit_test(a_symptom_follows_from_the_cause_in_its_own_place),
          cmocka_unit_test(a_few_values_make_no_trend_by_chance),
          cmocka_unit_test(a_pattern_has_digits_inside_brackets_too))
