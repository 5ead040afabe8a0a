#include "monitor/order.h"

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "monitor/journal.h"
#include "monitor/trace_wishes.h"
#include "monitor/watch/gauges.h"

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

// clang-format off
#define DESTINATION {"Egress", SETTING_TEXT}, {"ArtifactName", SETTING_TEXT}
#define DURATION {"Duration", SETTING_DURATION, .min = 1, .max = 86400}
// clang-format on

const char *const dump_types[] = {"Mini", "WithHeap", "Triage", "Full", NULL};
const char *const report_views[] = {"overview",   "cpu",      "wall",     "gc",  "alloc",      "contention", "waits",
                                    "exceptions", "requests", "database", "jit", "threadpool", "heap",       NULL};
static const char *const record_formats[] = {"PlainText", "NewlineDelimitedJson", "JsonSequence", NULL};
static const char *const record_types[] = {"text/plain", "application/x-ndjson", "application/json-seq", NULL};
static const char *const stacks_formats[] = {"Json", "PlainText", "Speedscope", NULL};
static const char *const page_formats[] = {"Json", "Html", NULL};
static const char *const page_types[] = {"application/json", "text/html", NULL};
static const char *const bytes_type[] = {"application/octet-stream", NULL};

const struct setting_spec counter_provider_settings[] = {
    {"ProviderName", SETTING_TEXT, SETTING_REQUIRED},
    {"CounterNames", SETTING_TEXT, SETTING_MANY},
    {0},
};

const struct setting_spec meter_settings[] = {
    {"MeterName", SETTING_TEXT, SETTING_REQUIRED},
    {"InstrumentNames", SETTING_TEXT, SETTING_MANY},
    {0},
};

static const struct setting_spec trace_provider_settings[] = {
    {"Name", SETTING_TEXT, SETTING_REQUIRED},
    {"Keywords", SETTING_TEXT},
    {"EventLevel", SETTING_CHOICE, SETTING_NUMBERED, .choices = event_levels},
    {"Arguments", SETTING_TEXT, SETTING_MANY},
    {0},
};

static const struct setting_spec exception_filter_settings[] = {
    {"ExceptionType", SETTING_TEXT},
    {"ModuleName", SETTING_TEXT},
    {"TypeName", SETTING_TEXT},
    {"MethodName", SETTING_TEXT},
    {0},
};

const struct setting_spec exception_filters_settings[] = {
    {"Include", SETTING_SECTION, SETTING_MANY, exception_filter_settings},
    {"Exclude", SETTING_SECTION, SETTING_MANY, exception_filter_settings},
    {0},
};

static const struct setting_spec dump_settings[] = {
    DESTINATION,
    {"Type", SETTING_CHOICE, .choices = dump_types},
    {0},
};

static const struct setting_spec gcdump_settings[] = {DESTINATION, {0}};

static const struct setting_spec stopping_event_settings[] = {
    {"ProviderName", SETTING_TEXT, SETTING_REQUIRED},
    {"EventName", SETTING_TEXT, SETTING_REQUIRED},
    {"PayloadFilter", SETTING_TEXT, SETTING_MANY},
    {0},
};

static const struct setting_spec trace_settings[] = {
    DESTINATION,
    DURATION,
    {"Profile", SETTING_TEXT},
    {"Providers", SETTING_SECTION, SETTING_MANY, trace_provider_settings},
    {"RequestRundown", SETTING_BOOL},
    {"BufferSizeMegabytes", SETTING_INTEGER, .min = 1, .max = 1024},
    {"StoppingEvent", SETTING_SECTION, .members = stopping_event_settings},
    {"PreTriggerDuration", SETTING_DURATION, .min = 1, .max = 3600},
    {0},
};

static const struct setting_spec logs_settings[] = {
    DESTINATION,
    DURATION,
    {"DefaultLevel", SETTING_CHOICE, SETTING_NUMBERED, .choices = log_level_names},
    {"FilterSpecs", SETTING_CHOICE, SETTING_MANY | SETTING_NUMBERED, .choices = log_level_names},
    {"UseAppFilters", SETTING_BOOL},
    {"Format", SETTING_CHOICE, .choices = record_formats},
    {0},
};

static const struct setting_spec live_metrics_settings[] = {
    DESTINATION,
    DURATION,
    {"IncludeDefaultProviders", SETTING_BOOL},
    {"Providers", SETTING_SECTION, SETTING_MANY, counter_provider_settings},
    {"Meters", SETTING_SECTION, SETTING_MANY, meter_settings},
    {0},
};

static const struct setting_spec stacks_settings[] = {
    DESTINATION,
    {"Format", SETTING_CHOICE, .choices = stacks_formats},
    {0},
};

static const struct setting_spec exceptions_settings[] = {
    DESTINATION,
    {"Format", SETTING_CHOICE, .choices = record_formats},
    {"Filters", SETTING_SECTION, .members = exception_filters_settings},
    {0},
};

static const struct setting_spec doctor_settings[] = {
    DESTINATION,
    {"Duration", SETTING_DURATION, .min = 2, .max = 3600},
    {"Format", SETTING_CHOICE, .choices = page_formats},
    {0},
};

static const struct setting_spec report_settings[] = {
    DESTINATION,
    DURATION,
    {"Format", SETTING_CHOICE, .choices = page_formats},
    {"View", SETTING_CHOICE, .choices = report_views},
    {0},
};

const struct order_type order_types[] = {
    [ORDER_DUMP] = {"dump", "CollectDump", dump_settings, NULL, bytes_type, TEXTS(""), 1, 1024},
    [ORDER_GCDUMP] = {"gcdump", "CollectGCDump", gcdump_settings, NULL, bytes_type, TEXTS(".gcdump"), 1, 4096,
                      .is_useful_in_part = true},
    [ORDER_TRACE] = {"trace", "CollectTrace", trace_settings, NULL, bytes_type, TEXTS(".nettrace"), 3, 1024, 30,
                     .is_stoppable = true, .is_useful_in_part = true},
    [ORDER_LOGS] = {"logs", "CollectLogs", logs_settings, record_formats, record_types, TEXTS(".txt", ".txt", ".txt"),
                    3, 256, 30, .is_stoppable = true, .is_live = true, .is_useful_in_part = true},
    [ORDER_LIVE_METRICS] = {"livemetrics", "CollectLiveMetrics", live_metrics_settings, NULL,
                            TEXTS("application/json-seq"), TEXTS(".metrics.json"), 3, 256, 30, .is_stoppable = true,
                            .is_live = true, .is_useful_in_part = true},
    [ORDER_STACKS] = {"stacks", "CollectStacks", stacks_settings, stacks_formats,
                      TEXTS("application/json", "text/plain", "application/speedscope+json"),
                      TEXTS(".stacks.json", ".stacks.txt", ".stacks.json"), 1, 256},
    [ORDER_EXCEPTIONS] = {"exceptions", "CollectExceptions", exceptions_settings, record_formats, record_types,
                          TEXTS(".exceptions.txt", ".exceptions.json", ".exceptions.json"), 1, 256},
    [ORDER_DOCTOR] = {"doctor", "RunDoctor", doctor_settings, page_formats, page_types,
                      TEXTS(".doctor.json", ".doctor.html"), 1, 2048, 10},
    [ORDER_REPORT] = {"report", "CollectReport", report_settings, page_formats, page_types,
                      TEXTS(".report.json", ".report.html"), 1, 4096, 10},
};

int order_format(enum order_kind kind, const struct setting *settings)
{
    return order_types[kind].formats ? setting_choice(settings, "Format", order_types[kind].formats, 0) : 0;
}

int64_t order_duration_ns(enum order_kind kind, const struct setting *settings)
{
    int64_t usual_ns = order_types[kind].usual_seconds * NS_PER_SECOND;
    return usual_ns ? setting_duration_ns(settings, "Duration", usual_ns) : 0;
}

const char *report_view_profile(const char *view)
{
    static const char *const renamed[][2] = {
        {"overview", DEFAULT_PROFILE}, {"cpu", DEFAULT_PROFILE}, {"threadpool", DEFAULT_PROFILE},
        {"gc", "gc-collect"},          {"alloc", "gc-verbose"},  {"heap", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (text_equal(view, renamed[i][0]))
            return renamed[i][1];
    return view;
}

static struct error *check_trace(const struct setting *settings)
{
    SCOPED(trace_wishes) struct trace_wishes wishes;
    TRY(trace_wishes_init(&wishes, settings));
    if (!wishes.profiles.size && !wishes.providers.count)
        return setting_error(settings, "a trace needs Profile or Providers");
    const struct setting *stopping = setting_find(settings, "StoppingEvent");
    const char *provider = setting_text(stopping, "ProviderName", NULL);
    if (provider && !wishes.profiles.size && !providers_find(&wishes.providers, provider))
        return setting_error(stopping, "the event can never come, because %s is not among the Providers", provider);
    if (stopping && setting_find(settings, "PreTriggerDuration"))
        return setting_error(stopping, "this does not go with PreTriggerDuration");
    setting_each (field, setting_find(stopping, "PayloadFilter"))
        if (strchr(setting_text(field, "", ""), ','))
            return setting_error(field, "a value to look for cannot hold a comma");
    return NULL;
}

static struct error *check_logs(const struct setting *settings)
{
    setting_each (spec, setting_find(settings, "FilterSpecs"))
        if (strpbrk(spec->key, "\";"))
            return setting_error(spec, "a category cannot hold \" or ;");
    return NULL;
}

struct error *order_check(enum order_kind kind, const struct setting *settings)
{
    if (kind == ORDER_TRACE)
        return check_trace(settings);
    if (kind == ORDER_LOGS)
        return check_logs(settings);
    if (kind != ORDER_LIVE_METRICS)
        return NULL;
    SCOPED(counter_choice) struct counter_choice choice = {0};
    TRY(gauges_check(settings));
    gauges_choose(&choice, settings);
    return choice.wishes.count ? NULL : setting_error(settings, "no provider and no meter is asked for");
}
