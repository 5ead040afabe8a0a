#include "analysis/findings/rule.h"

#include "base/text.h"

const char *const severity_names[] = {"info", "warning", "critical", NULL};

#define ADDRESS(id, rule) &(rule),
static const struct rule *const rules[RULES] = {ALL_RULES(ADDRESS)};

// These know a fault by the names of methods, so where most stacks have none, their silence means nothing.
#define RULES_BY_NAME                                                                                            \
    (SYMPTOM(CPU_HOTSPOT) | SYMPTOM(COSTLY_PATTERN) | SYMPTOM(ASYNC_OVERHEAD) | SYMPTOM(THREADPOOL_STARVATION) | \
     SYMPTOM(DEADLOCK) | SYMPTOM(WAITING))

void findings_describe_rules(struct buffer *out)
{
    for (int id = 0; id < RULES; id++)
        buffer_printf(out, "  %-22s %s\n", rules[id]->id, rules[id]->summary);
}

unsigned findings_follow_ups(struct chart *chart)
{
    unsigned wanted = serves_many_requests(chart) ? FOLLOW_BRIEFLY : 0;
    for (int id = 0; id < RULES; id++)
        wanted |= rules[id]->ask ? rules[id]->ask(chart) : 0;
    return wanted;
}

static void exam_deinit(struct exam *exam)
{
    array_each (finding, &exam->findings) {
        buffer_deinit(&finding->evidence);
        buffer_deinit(&finding->advice);
    }
    array_deinit(&exam->findings);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = a->severity != b->severity ? COMPARE(b->severity, a->severity) : COMPARE(b->impact, a->impact);
    order = order ? order : COMPARE(a->rule, b->rule);
    return order ? order : strcmp(a->title, b->title);
}

// What is only worth a note explains nothing worse.
static bool explains(const struct finding *cause, const struct finding *symptom)
{
    bool is_there = cause->culprit && symptom->culprit && text_equal(cause->culprit, symptom->culprit);
    return (cause->severity > SEVERITY_INFO || symptom->severity == SEVERITY_INFO) &&
           (cause->explains | (is_there ? cause->explains_there : 0)) & UINT32_C(1) << symptom->rule;
}

static bool descends_from(const struct finding *finding, const struct finding *ancestor)
{
    while (finding && finding != ancestor)
        finding = finding->cause;
    return finding;
}

// Each finding gets the worst of its causes, and no chain of them closes on itself.
static void find_causes(struct exam *exam)
{
    array_each (symptom, &exam->findings)
        array_each (cause, &exam->findings)
            if (!symptom->cause && explains(cause, symptom) && !descends_from(cause, symptom))
                symptom->cause = cause;
    array_each (symptom, &exam->findings)
        for (struct finding *cause = symptom->cause; cause; cause = cause->cause)
            cause->severity = MAX_OF(cause->severity, symptom->severity);
}

static void add_finding(struct finding *finding, struct table *table)
{
    if (finding->is_listed)
        return;
    finding->is_listed = true;
    if (finding->cause)
        add_finding(finding->cause, table);
    TABLE_ADD(table, value_text(rules[finding->rule]->id), value_text(severity_names[finding->severity]),
              value_text(finding->title), value_text(buffer_text(&finding->evidence)), value_text(finding->culprit),
              value_text(finding->callers), value_text(buffer_text(&finding->advice)), value_text(finding->command),
              value_text(finding->cause ? rules[finding->cause->rule]->id : NULL));
}

// Worst first, but each behind its cause, which has become as severe.
static void add_findings(struct exam *exam, struct table *table)
{
    array_sort(&exam->findings, compare_findings);
    find_causes(exam);
    for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_INFO; severity--)
        array_each (finding, &exam->findings)
            if ((int)finding->severity == severity)
                add_finding(finding, table);
}

static void add_summary(const struct exam *exam, size_t checked, struct report *report)
{
    const struct chart *chart = exam->chart;
    int64_t counts[SEVERITY_CRITICAL + 1] = {0};
    array_each (finding, &exam->findings)
        counts[finding->severity]++;
    const char *verdict = counts[SEVERITY_CRITICAL]  ? "critical"
                          : counts[SEVERITY_WARNING] ? "warning"
                          : checked                  ? "nothing wrong"
                                                     : "nothing checked";
    report_add_field(report, "verdict", "Verdict", UNIT_TEXT, value_text(verdict));
    report_add_field(report, "app", "App", UNIT_TEXT, value_text(chart->app));
    report_add_field(report, "pid", "Process", UNIT_ID, chart->pid ? value_integer(chart->pid) : value_none());
    report_add_field(report, "runtime", ".NET", UNIT_TEXT, value_text(chart->runtime));
    report_add_field(report, "duration_ms", "Watched for", UNIT_MS,
                     chart->seconds > 0 ? value_number(1000 * chart->seconds) : value_none());
    report_add_field(report, "cpu_source", NULL, UNIT_TEXT,
                     value_text(chart_has(chart, EVIDENCE_CPU) ? cpu_source_name(chart->cpu_source) : NULL));
    report_add_field(report, "critical", NULL, UNIT_COUNT, value_integer(counts[SEVERITY_CRITICAL]));
    report_add_field(report, "warnings", NULL, UNIT_COUNT, value_integer(counts[SEVERITY_WARNING]));
    report_add_field(report, "notes", NULL, UNIT_COUNT, value_integer(counts[SEVERITY_INFO]));
}

struct report *findings_report(struct chart *chart)
{
    static const struct column finding_columns[] = {
        {"id", "Finding", UNIT_TEXT, ROLE_KEY},
        {"severity", "Severity"},
        {"title", "What"},
        {"evidence"},
        {"culprit", "Where", UNIT_TEXT, ROLE_KEY},
        {"callers"},
        {"advice"},
        {"command"},
        {"caused_by"},
    };
    static const struct column check_columns[] = {
        {"id", "Check", UNIT_TEXT, ROLE_KEY}, {"result", "Result"}, {"detail", "Detail"}};
    struct report *report = report_create("doctor", "Doctor");
    struct table *findings =
        report_add_table(report, "findings", "Findings", finding_columns, COUNT_OF(finding_columns));
    struct table *checks = report_add_table(report, "checks", "Checks", check_columns, COUNT_OF(check_columns));
    SCOPED(exam) struct exam exam = {chart};
    size_t checked = 0;
    bool lacks_names = chart->lacks_symbols || share_without_names(chart, EVIDENCE_CPU) > 0.5;
    for (exam.rule = 0; exam.rule < RULES; exam.rule++) {
        rules[exam.rule]->check(&exam, chart);
        bool is_proven = exam.rule == RULE_DEADLOCK && chart->has_locks;
        if (lacks_names && RULES_BY_NAME >> exam.rule & 1 && !is_proven && text_equal(exam.result, "passed"))
            exam_skip(&exam, "methods have no names");
        checked += exam.rule != RULE_RECORDING_QUALITY && !text_equal(exam.result, "not checked");
        TABLE_ADD(checks, value_text(rules[exam.rule]->id), value_text(exam.result), value_text(exam.detail));
    }
    add_findings(&exam, findings);
    add_summary(&exam, checked, report);
    return report;
}

bool findings_reach(const struct report *report, enum severity severity)
{
    const struct table *findings = report_find_table(report, "findings");
    for (const char *const *name = severity_names + severity; *name && findings->row_count; name++)
        if (text_equal(table_text(findings, 0, "severity"), *name))
            return true;
    return false;
}
