#include "analysis/findings/queries.h"

#include "base/text.h"

enum { LONGEST_QUOTE = 160 };

const struct table *queries_begin(struct exam *exam)
{
    const struct chart *chart = exam->chart;
    const struct table *statements = chart->database ? report_find_table(chart->database, "statements") : NULL;
    if (statements && statements->row_count)
        return statements;
    if (statements)
        exam_pass(exam, "no database command was seen");
    else if (chart->modules.count && !chart->has_database_driver)
        exam_pass(exam, "none of the database drivers that we know has run");
    else
        exam_skip(exam, "database commands were not recorded; `trace collect --profile database` does that");
    return NULL;
}

const char *queries_quote(struct chart *chart, const char *statement)
{
    SCOPED(buffer) struct buffer quote = {0};
    text_put_shortened(&quote, statement ? statement : "", LONGEST_QUOTE);
    return chart_intern(chart, buffer_text(&quote));
}
