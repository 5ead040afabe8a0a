// Each reading of a process's counters, as it comes.
#include <math.h>

#include "base/units.h"
#include "monitor/watch/gauges.h"
#include "monitor/work/work.h"

static void on_reading(void *context, const struct reading *reading)
{
    struct json json = work_open_record(context, RECORDS_SEQUENCE);
    json_text_member(&json, "timestamp", format_utc(reading->time_ns).text);
    json_text_member(&json, "provider", reading->provider);
    json_text_member(&json, "name", reading->name);
    json_text_member(&json, "displayName", reading->title);
    json_text_member(&json, "unit", *reading->unit || reading->kind != READING_RATE ? reading->unit : "count");
    json_text_member(&json, "counterType", reading->kind == READING_RATE ? "Rate" : "Metric");
    json_text_member(&json, "tags", reading->tags);
    json_number_member(&json, "value", isfinite(reading->value) ? reading->value : 0); // readers expect a number
    json_text_member(&json, "meterTags", reading->meter_tags);
    json_text_member(&json, "instrumentTags", reading->instrument_tags);
    work_close_record(&json);
}

static void on_ended(void *context, struct error *err)
{
    work_end(context, err);
}

static void on_started(void *context)
{
    work_started(context);
}

static void on_heard(void *context)
{
    work_flush(context);
}

static void stop(void *context)
{
    gauges_stop(context);
}

struct error *work_live_metrics(struct work *work)
{
    SCOPED(counter_choice) struct counter_choice choice = {0};
    gauges_choose(&choice, work->settings);
    struct counter_watch_listener listener = {work, on_reading, on_ended, on_started, on_heard, work->messenger};
    struct gauges *gauges = NULL;
    TRY(gauges_create(work->loop, work->runtime, &choice, setting_find(work->settings, "GlobalCounter"), &listener,
                      &gauges));
    work->stop = stop;
    work->stop_context = gauges;
    struct error *err = work_wait(work);
    work->stop = NULL;
    gauges_destroy(gauges);
    return err;
}
