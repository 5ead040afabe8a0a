// repeated-queries: one request runs the same statement again and again, once for each row of an earlier one (N+1).
#include "analysis/findings/queries.h"
#include "base/text.h"

// Within one request, on average. A few are separate lookups, and ten are a loop.
#define REPEATS 10.0
#define CRITICAL_REPEATS 500.0

static const char *find_caller(const struct table *statements, const char *statement)
{
    for (size_t row = 0; row < statements->row_count; row++)
        if (text_equal(table_text(statements, row, "statement"), statement) && table_text(statements, row, "caller"))
            return table_text(statements, row, "caller");
    return NULL;
}

static double repeats_of(const struct table *repeats, size_t row)
{
    return share_of(table_number(repeats, row, "count"), table_number(repeats, row, "requests"));
}

static void check(struct exam *exam, struct chart *chart)
{
    const struct table *statements = queries_begin(exam);
    if (!statements)
        return;
    const struct table *repeats = report_find_table(chart->database, "repeats");
    size_t worst = repeats->row_count;
    for (size_t row = 0; row < repeats->row_count; row++)
        if (repeats_of(repeats, row) >= REPEATS &&
            (worst == repeats->row_count ||
             table_number(repeats, row, "total_ms") > table_number(repeats, worst, "total_ms")))
            worst = row;
    if (worst == repeats->row_count) {
        exam_pass(exam, "no request runs a statement %s times", say_number(REPEATS).text);
        return;
    }
    const char *statement = table_text(repeats, worst, "statement"), *request = table_text(repeats, worst, "request");
    const char *caller = find_caller(statements, statement);
    double times = repeats_of(repeats, worst), requests = table_number(repeats, worst, "requests");
    struct finding *finding = exam_find(exam, severity_for(times, REPEATS, CRITICAL_REPEATS), 0.6,
                                        "One request runs the same query %s times", say_number(times).text);
    finding->culprit = chart_intern(chart, caller ? caller : request);
    finding_say(finding, "%s did so in %s requests, for %s in each: %s", request, say_number(requests).text,
                say_ms(table_number(repeats, worst, "total_ms") / requests).text, queries_quote(chart, statement));
    finding_advise(finding, "Fetch all the rows with one query: a join, Include, or WHERE ... IN. Look for a loop "
                            "around it, or for lazy loading.");
    finding->command = command_for(chart, chart->database_path, "database", "database");
    finding->explains = SYMPTOMS_OF_QUERIES;
    finding->explains_there = SYMPTOMS_AT_QUERIES;
}

const struct rule repeated_queries_rule = {"repeated-queries", "one request runs a statement again and again (N+1)",
                                           check};
