#include "monitor/watch/gauges.h"

#include <math.h>

#include "base/array.h"
#include "monitor/processes/subject.h"

const char *const gauges_default_providers[] = {"System.Runtime", "Microsoft.AspNetCore.Hosting",
                                                "Grpc.AspNetCore.Server", NULL};

static const struct setting_spec provider_settings[] = {
    {"IntervalSeconds", SETTING_NUMBER, .min = 1, .max = 86400},
    {0},
};

const struct setting_spec gauges_settings[] = {
    {"IntervalSeconds", SETTING_NUMBER, .min = 1, .max = 86400},
    {"MaxHistograms", SETTING_INTEGER, .min = 1, .max = INT32_MAX},
    {"MaxTimeSeries", SETTING_INTEGER, .min = 1, .max = INT32_MAX},
    {"Providers", SETTING_SECTION, SETTING_MANY, provider_settings},
    {0},
};

struct lane {
    struct gauges *gauges;
    int64_t interval_s;
    struct counter_choice choice;
    struct counter_watch *watch;
};

struct gauges {
    struct counter_watch_listener listener;
    ARRAY(struct lane) lanes;
    size_t started, ended;
    bool stopping, has_told;
};

int64_t gauges_interval_s(const struct setting *global, const char *provider)
{
    double seconds = setting_number(global, "IntervalSeconds", 5);
    if (provider)
        seconds = setting_number(setting_find(setting_find(global, "Providers"), provider), "IntervalSeconds", seconds);
    return llround(seconds);
}

void gauges_choose_counter(struct counter_choice *choice, const char *provider, const char *name)
{
    counter_choice_add(choice, provider, name);
    struct counter_wish *wish = &choice->wishes.items[choice->wishes.count - 1];
    wish->may_be_meter = false;
    wish->may_be_event_counter = true;
}

void gauges_choose_instrument(struct counter_choice *choice, const char *meter, const char *name)
{
    counter_choice_add(choice, meter, name);
    struct counter_wish *wish = &choice->wishes.items[choice->wishes.count - 1];
    wish->may_be_meter = true;
    wish->may_be_event_counter = false;
}

static void choose_listed(struct counter_choice *choice, const struct setting *list, const char *source_key,
                          const char *names_key, void (*choose)(struct counter_choice *, const char *, const char *))
{
    setting_each (entry, list) {
        const char *source = setting_text(entry, source_key, NULL);
        const struct setting *names = setting_find(entry, names_key);
        if (source && !names)
            choose(choice, source, NULL);
        setting_each (name, source ? names : NULL)
            if (setting_text(name, "", NULL))
                choose(choice, source, name->value);
    }
}

void gauges_choose(struct counter_choice *choice, const struct setting *section)
{
    if (setting_bool(section, "IncludeDefaultProviders", true))
        for (const char *const *name = gauges_default_providers; *name; name++)
            gauges_choose_counter(choice, *name, NULL);
    choose_listed(choice, setting_find(section, "Providers"), "ProviderName", "CounterNames", gauges_choose_counter);
    choose_listed(choice, setting_find(section, "Meters"), "MeterName", "InstrumentNames", gauges_choose_instrument);
}

struct error *gauges_check_names(const struct setting *setting)
{
    if (setting && setting->value && strpbrk(setting->value, "\";,\\"))
        return setting_error(setting, "a name cannot hold any of \" ; , \\");
    setting_each (child, setting)
        TRY(gauges_check_names(child));
    return NULL;
}

struct error *gauges_check(const struct setting *section)
{
    TRY(gauges_check_names(setting_find(section, "Providers")));
    return gauges_check_names(setting_find(section, "Meters"));
}

static void on_reading(void *context, const struct reading *reading)
{
    const struct counter_watch_listener *listener = &((struct lane *)context)->gauges->listener;
    if (!reading->lacks_value)
        listener->reading(listener->context, reading);
}

static void on_started(void *context)
{
    struct gauges *gauges = ((struct lane *)context)->gauges;
    if (++gauges->started == gauges->lanes.count && gauges->listener.started)
        gauges->listener.started(gauges->listener.context);
}

static void on_heard(void *context)
{
    const struct counter_watch_listener *listener = &((struct lane *)context)->gauges->listener;
    if (listener->heard)
        listener->heard(listener->context);
}

static void on_ended(void *context, struct error *err)
{
    struct gauges *gauges = ((struct lane *)context)->gauges;
    bool is_last = ++gauges->ended == gauges->lanes.count;
    if (gauges->has_told || (gauges->stopping && !is_last && !err)) {
        error_destroy(err);
        return;
    }
    gauges->has_told = true;
    gauges->listener.ended(gauges->listener.context, err);
}

static struct lane *find_lane(struct gauges *gauges, int64_t interval_s)
{
    array_each (lane, &gauges->lanes)
        if (lane->interval_s == interval_s)
            return lane;
    struct lane *lane = array_push(&gauges->lanes);
    *lane = (struct lane){gauges, interval_s};
    return lane;
}

struct error *gauges_create(struct loop *loop, struct runtime *runtime, const struct counter_choice *choice,
                            const struct setting *global, const struct counter_watch_listener *listener,
                            struct gauges **out)
{
    struct gauges *gauges = NEW(struct gauges);
    gauges->listener = *listener;
    array_each (wish, &choice->wishes) {
        struct lane *lane = find_lane(gauges, gauges_interval_s(global, wish->may_be_meter ? NULL : wish->provider));
        (wish->may_be_meter ? gauges_choose_instrument : gauges_choose_counter)(&lane->choice, wish->provider,
                                                                                wish->name);
    }
    array_each (lane, &gauges->lanes) {
        struct counter_watch_options options = {
            &lane->choice,
            {lane->interval_s, setting_integer(global, "MaxTimeSeries", 1000),
             setting_integer(global, "MaxHistograms", 20)},
            SUBJECT_TIMEOUT_NS,
            .is_lenient = true,
        };
        struct counter_watch_listener own = {lane, on_reading, on_ended, on_started, on_heard, listener->messenger};
        struct error *err = counter_watch_create(loop, runtime, &options, &own, &lane->watch);
        if (err) {
            gauges_destroy(gauges);
            return err;
        }
    }
    *out = gauges;
    return NULL;
}

void gauges_destroy(struct gauges *gauges)
{
    if (!gauges)
        return;
    array_each (lane, &gauges->lanes) {
        if (lane->watch) // as in vigil_destroy
            counter_watch_stop(lane->watch);
        counter_watch_destroy(lane->watch);
        counter_choice_deinit(&lane->choice);
    }
    array_deinit(&gauges->lanes);
    free(gauges);
}

void gauges_stop(struct gauges *gauges)
{
    gauges->stopping = true;
    array_each (lane, &gauges->lanes)
        counter_watch_stop(lane->watch);
}
