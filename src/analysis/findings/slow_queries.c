// slow-queries: a database statement takes long each time that it runs.
#include "analysis/findings/queries.h"

// At the median. A lookup by an index takes about a millisecond, and a scan of a large table a hundred times that.
#define SLOW_MS 50.0
#define CRITICAL_MS 1000.0
// Of the time: a slow statement that runs now and then, such as a report's, is only worth a note.
#define COSTLY_TIME 0.05
// Where requests are quicker than this on average, few can hold a slow query, or ten round trips.
#define QUICK_REQUEST_MS 5.0

// Of two commands, one may have been cut short by the end of the recording.
static double typical_ms(const struct table *statements, size_t row)
{
    return table_number(statements, row, table_number(statements, row, "count") > 2 ? "p50_ms" : "max_ms");
}

static void check(struct exam *exam, struct chart *chart)
{
    const struct table *statements = queries_begin(exam);
    if (!statements)
        return;
    size_t row = 0; // they come by their total time
    while (row < statements->row_count && typical_ms(statements, row) < SLOW_MS)
        row++;
    if (row == statements->row_count) {
        exam_pass(exam, "no statement takes %s at the median", say_ms(SLOW_MS).text);
        return;
    }
    double median_ms = typical_ms(statements, row), total_ms = table_number(statements, row, "total_ms");
    double time = share_of(total_ms, value_as_number(report_find_field(chart->database, "duration_ms")->value));
    const char *statement = queries_quote(chart, table_text(statements, row, "statement"));
    const char *caller = chart_intern(chart, table_text(statements, row, "caller"));
    struct finding *finding =
        exam_find(exam, time >= COSTLY_TIME ? severity_for(median_ms, SLOW_MS, CRITICAL_MS) : SEVERITY_INFO, 0.3 + time,
                  "A database query takes %s", say_ms(median_ms).text);
    finding->culprit = caller ? caller : statement;
    finding_say(finding, "It ran %s, for %s in all and %s at worst: %s",
                say_times(table_number(statements, row, "count")).text, say_ms(total_ms).text,
                say_ms(table_number(statements, row, "max_ms")).text, statement);
    finding_advise(finding, "Ask the database for its plan (EXPLAIN). Most often an index is missing, or it fetches "
                            "more rows than are needed.");
    finding->command = command_for(chart, chart->database_path, "database", "database");
    finding->explains = SYMPTOMS_OF_QUERIES;
    finding->explains_there = SYMPTOMS_AT_QUERIES;
}

static unsigned ask(struct chart *chart)
{
    bool is_brisk = serves_many_requests(chart) && mean_request_ms(chart) < QUICK_REQUEST_MS;
    return chart->has_database_driver && !is_brisk ? FOLLOW_REQUESTS : 0;
}

const struct rule slow_queries_rule = {"slow-queries", "a database statement takes long", check, ask};
