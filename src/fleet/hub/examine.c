#include "fleet/hub/examine.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "analysis/stack_view.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/collections.h"
#include "fleet/hub/shares.h"
#include "jobs/analyse.h"
#include "jobs/doctor.h"
#include "net/crypto.h"

// Traces shrink about 10 times, and dumps with much unused memory up to 100. One gzip can do 1,000.
enum { MOST_EXPANSION = 200 };
#define ANY_MAY_EXPAND_TO (256 * MIB)
#define NONE_MAY_EXPAND_TO (64 * GIB)

enum { LONGEST_TEXT = 2000, MOST_ROWS = 30 };

static void put_text(struct json *json, const char *key, const char *text)
{
    if (!text)
        return;
    json_key(json, key);
    json_string_sized(json, text, MIN_OF(strlen(text), LONGEST_TEXT));
}

static struct error *check_digest(const char *path, const char *promised, struct json *json, int64_t *out_size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat file = {0};
    struct digest digest;
    int errnum = fd < 0 || fstat(fd, &file) != 0 ? errno : crypto_sha256_file(fd, 0, (uint64_t)file.st_size, &digest);
    if (errnum)
        return error_errno(ERROR_UNREACHABLE, errnum, "cannot read %s", path);
    if (promised && !text_same(promised, crypto_hex(digest).text))
        return error_hint(
            error_create(ERROR_INPUT, "%s is damaged: its SHA-256 is not the one that was announced", path),
            "upload it again, once nothing writes to it");
    put_text(json, "sha256", crypto_hex(digest).text);
    *out_size = file.st_size;
    return NULL;
}

// Before any reader, so that none holds what comes out.
static struct error *check_packing(const char *path, int64_t size, bool *out_is_dump)
{
    int64_t limit = MAX_OF(size, MIN_OF(MAX_OF(size * MOST_EXPANSION, ANY_MAY_EXPAND_TO), NONE_MAY_EXPAND_TO)),
            total = 0;
    AUTO(input) struct input *input = NULL;
    TRY(input_open(path, &input));
    struct cursor bytes = input_peek(input, SELFMAG);
    *out_is_dump = cursor_left(&bytes) >= SELFMAG && memcmp(bytes.at, ELFMAG, SELFMAG) == 0;
    do {
        bytes = input_read(input);
        total += (int64_t)cursor_left(&bytes);
    } while (total <= limit && (cursor_left(&bytes) || input_next_member(input)));
    if (total > limit)
        return error_hint(error_create(ERROR_INPUT, "%s, of %s, expands to more than %s", path, format_size(size).text,
                                       format_size(limit).text),
                          "if it is a real recording, upload it unpacked");
    return input_fault(input) ? error_create(ERROR_INPUT, "%s is damaged: %s", path, input_fault(input)) : NULL;
}

// The views that a trace's figures come from, in one pass.
struct figures {
    const struct trace *trace;
    struct stack_view *cpu, *alloc;
    struct report *cpu_report, *alloc_report;
    void *gc;
    const struct collections *collections;
};

static void *start_figures(struct trace *trace, const struct view_options *options)
{
    struct figures *figures = NEW(struct figures);
    figures->trace = trace;
    figures->cpu = cpu_view.start(trace, options);
    figures->alloc = alloc_view.start(trace, options);
    figures->gc = gc_view.start(trace, options);
    figures->collections = collections_listen(trace);
    return figures;
}

static struct report *finish_figures(void *state)
{
    struct figures *figures = state;
    figures->cpu_report = view_finish(&cpu_view, figures->cpu);
    figures->alloc_report = view_finish(&alloc_view, figures->alloc);
    return view_finish(&gc_view, figures->gc);
}

static void destroy_figures(void *state)
{
    struct figures *figures = state;
    report_destroy(figures->cpu_report);
    report_destroy(figures->alloc_report);
    cpu_view.destroy(figures->cpu);
    alloc_view.destroy(figures->alloc);
    gc_view.destroy(figures->gc);
    free(figures);
}

static double number_in(const struct report *report, const char *key)
{
    const struct summary_field *field = report_find_field(report, key);
    return field && field->value.kind != VALUE_NONE ? value_as_number(field->value) : NAN;
}

static const char *source_of(const struct report *report)
{
    const struct summary_field *field = report_find_field(report, "source");
    return field && field->value.kind == VALUE_TEXT ? field->value.text : "";
}

// Without allocation samples: by how much the heap grew from the end of each collection to the start of the next.
static double allocation_rate(const struct figures *figures)
{
    if (figures->alloc->profile.count)
        return number_in(figures->alloc_report, "bytes_per_second");
    double bytes = 0, seconds = 0;
    const struct collection *last = NULL;
    array_each (next, &figures->collections->all) {
        if (next->kind == COLLECTION_BACKGROUND) // its sizes afterwards include what came meanwhile
            continue;
        if (last && last->has_sizes && next->has_before && next->number == last->number + 1) {
            bytes += MAX_OF((double)generations_total(next->before) - (double)generations_total(last->after), 0);
            seconds += (double)(next->start_ns - last->start_ns) / 1e9;
        }
        last = next;
    }
    return seconds > 0 ? bytes / seconds : NAN;
}

// While the JIT is at work, methods run at tiers that they will leave. One that is still busy in an old process is how
// that app lives, and the start of a recording itself has a few methods compiled.
static bool is_warming_up(const struct trace *trace, double jit_portion, double cpu_ms)
{
    int64_t age_seconds = trace->recording.process_age_ns / NS_PER_SECOND;
    bool is_young = trace->recording.process_age_ns && age_seconds < 60;
    return age_seconds < 600 && jit_portion >= (is_young ? 0.03 : 0.1) && jit_portion * cpu_ms >= 100;
}

static void put_figures(const struct analysis *analysis, struct json *json)
{
    const struct figures *figures = analysis->state;
    const struct trace *trace = analysis->trace;
    double duration_ms = trace->imported.is_timeless ? NAN : ns_to_ms(trace_duration_ns(trace));
    put_text(json, "app", trace->recording.app);
    if (trace->header.start_unix_ns > 0)
        json_number_member(json, "time_ms", ns_to_ms(trace->header.start_unix_ns));
    json_number_member(json, "duration_ms", duration_ms);
    if (figures->cpu->profile.unit == UNIT_MS)
        json_number_member(json, "cpu_cores", number_in(figures->cpu_report, "total") / duration_ms);
    json_number_member(json, "alloc_bytes_per_second", allocation_rate(figures));
    json_number_member(json, "gc_pause_percent", number_in(analysis->report, "pause_percent"));

    json_key(json, "shares");
    json_open(json, '{');
    json_key(json, "cpu");
    struct shares_facts cpu = shares_write(&figures->cpu->profile, source_of(figures->cpu_report), duration_ms, json);
    json_key(json, "alloc");
    struct shares_facts alloc =
        shares_write(&figures->alloc->profile, source_of(figures->alloc_report), duration_ms, json);
    json_close(json, '}');
    put_text(json, "standing",
             !(duration_ms > 0)                                                   ? "not-compared"
             : MAX_OF(cpu.samples, alloc.samples) < SHARES_FEWEST_SAMPLES         ? "too-few-samples"
             : is_warming_up(trace, cpu.jit_portion, figures->cpu->profile.total) ? "warm-up"
                                                                                  : "steady");
}

static struct error *examine_trace(struct input *input, struct json *json)
{
    static const struct view view = {"figures", NULL, 0, start_figures, finish_figures, .destroy = destroy_figures};
    AUTO(analysis) struct analysis *analysis = NULL;
    TRY(analysis_run_on(input, (struct name_list){0}, &view, &(struct view_options){.row_limit = 1, .brief = true},
                        &analysis));
    array_each (defect, &analysis->trace->defects)
        if (text_equal(defect->code, "damaged") || text_equal(defect->code, "truncated")) {
            const char *stop = strstr(defect->message, ". "); // what follows is about a report
            return error_hint(error_create(ERROR_INPUT, "%s is damaged: %.*s", input_name(input),
                                           stop ? (int)(stop - defect->message) : LONGEST_TEXT, defect->message),
                              "`clrlens report` reads its sound part%s",
                              analysis->format == &nettrace_input
                                  ? ", and `clrlens trace convert --format nettrace` saves that"
                                  : "");
        }
    put_figures(analysis, json);
    return NULL;
}

static void put_findings(const struct report *doctor, struct json *json)
{
    const struct table *findings = report_find_table(doctor, "findings");
    json_key(json, "findings");
    json_open(json, '[');
    for (size_t row = 0; findings && row < MIN_OF(findings->row_count, MOST_ROWS); row++) {
        json_open(json, '{');
        for (size_t i = 0; i < findings->column_count; i++) {
            struct value value = table_row(findings, row)[i];
            if (value.kind == VALUE_TEXT)
                put_text(json, findings->columns[i].key, value.text);
            else
                json_number_member(json, findings->columns[i].key,
                                   value.kind == VALUE_INTEGER || value.kind == VALUE_NUMBER ? value_as_number(value)
                                                                                             : NAN);
        }
        json_close(json, '}');
    }
    json_close(json, ']');

    json_key(json, "warnings");
    json_open(json, '[');
    for (size_t i = 0; i < MIN_OF(doctor->warnings.count, MOST_ROWS); i++) {
        json_open(json, '{');
        put_text(json, "code", doctor->warnings.items[i].code);
        put_text(json, "message", doctor->warnings.items[i].message);
        json_close(json, '}');
    }
    json_close(json, ']');
}

struct error *examine_upload(const char *path, const char *sha256, struct buffer *out)
{
    struct json json = {out};
    int64_t size = 0;
    bool is_dump = false;
    json_open(&json, '{');
    TRY(check_digest(path, sha256, &json, &size));
    TRY(check_packing(path, size, &is_dump));

    AUTO(input) struct input *input = NULL;
    enum input_kind kind;
    TRY(input_open(path, &input));
    TRY(analysis_input_kind(input, &kind));
    put_text(&json, "kind",
             is_dump               ? "dump"
             : kind == INPUT_TRACE ? "trace"
             : kind == INPUT_HEAP  ? "heap"
                                   : "counters");
    if (kind == INPUT_TRACE)
        TRY(examine_trace(input, &json));
    else
        put_text(&json, "standing", "not-compared");

    AUTO(report) struct report *doctor = NULL;
    TRY(doctor_examine(&(struct doctor_request){{&path, 1}}, &doctor));
    put_findings(doctor, &json);
    json_close(&json, '}');
    return NULL;
}
