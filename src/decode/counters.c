#include "decode/counters.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "model/payload.h"

void counter_decoder_deinit(struct counter_decoder *decoder)
{
    map_deinit(&decoder->instrument_tags);
    interner_deinit(&decoder->tags);
    for (size_t i = 0; i < COUNTER_TEXTS; i++)
        buffer_deinit(&decoder->texts[i]);
}

static struct buffer *fresh_text(struct counter_decoder *decoder)
{
    struct buffer *text = &decoder->texts[decoder->text_count++];
    text->size = 0;
    return text;
}

static const char *field_text(struct counter_decoder *decoder, const struct event *event, const char *name)
{
    struct buffer *text = fresh_text(decoder);
    payload_text(event, name, text);
    return buffer_text(text);
}

// A field that an older version of the event lacks is empty.
static const char *next_text(struct counter_decoder *decoder, struct cursor *payload)
{
    struct buffer *text = fresh_text(decoder);
    text_put_utf16(text, cursor_utf16z(payload));
    return buffer_text(text);
}

// To a hundredth of a second. Nonsense becomes the default.
static int64_t interval_from_seconds(double seconds)
{
    return seconds >= 0.01 && seconds < 1e9 ? llround(seconds * 100) * 10 * NS_PER_MS : NS_PER_SECOND;
}

static void take_event_counter(struct counter_decoder *decoder, const struct event *event)
{
    bool is_rate = text_equal(field_text(decoder, event, "CounterType"), "Sum");
    const char *series = strchr(field_text(decoder, event, "Series"), '='); // Interval=MILLISECONDS
    struct reading reading = {
        .time_ns = event->time_ns,
        .provider = event->type->provider,
        .name = field_text(decoder, event, "Name"),
        .title = field_text(decoder, event, "DisplayName"),
        .unit = field_text(decoder, event, "DisplayUnits"),
        .tags = "",
        .meter_tags = "",
        .instrument_tags = "",
        .kind = is_rate ? READING_RATE : READING_LEVEL,
        .value = payload_number(event, is_rate ? "Increment" : "Mean"),
        .total = NAN,
        .interval_ns =
            interval_from_seconds(series ? strtod(series + 1, NULL) / 1000 : payload_number(event, "IntervalSec")),
    };
    if (!*reading.title)
        reading.title = reading.name;
    if (*reading.name)
        decoder->listener.reading(decoder->listener.context, &reading);
}

// Older runtimes write numbers in the app's culture, with a decimal comma or U+2212 for a minus.
static double parse_number(const char *text, size_t size)
{
    static const char minus[] = "\u2212";
    char digits[64];
    size_t length = 0;
    for (const char *end = text + size; text < end && length + 1 < sizeof digits; text++) {
        bool is_minus = text_starts_with(text, minus);
        digits[length++] = (char)(is_minus ? '-' : *text == ',' ? '.' : *text);
        text += is_minus ? strlen(minus) - 1 : 0;
    }
    digits[length] = 0;
    char *rest;
    double number = strtod(digits, &rest);
    return rest == digits ? NAN : number;
}

static double number_from(const char *text)
{
    return parse_number(text, strlen(text));
}

// What every event with a Meter's value begins with, behind the session's id.
static struct reading take_head(struct counter_decoder *decoder, struct cursor *payload, int64_t time_ns)
{
    struct reading reading = {.time_ns = time_ns, .from_meter = true, .total = NAN};
    reading.interval_ns = decoder->meter_interval_ns ? decoder->meter_interval_ns : NS_PER_SECOND;
    reading.provider = next_text(decoder, payload);
    cursor_utf16z(payload); // the meter's version
    reading.name = reading.title = next_text(decoder, payload);
    reading.unit = next_text(decoder, payload);
    reading.tags = next_text(decoder, payload);
    return reading;
}

// From .NET 9 on, the payload ends in the instrument's id.
static void deliver(struct counter_decoder *decoder, struct reading *reading, struct cursor tail)
{
    uint64_t tags = map_get(&decoder->instrument_tags, cursor_u32(&tail));
    reading->meter_tags = interner_text(&decoder->tags, (uint32_t)(tags >> 32));
    reading->instrument_tags = interner_text(&decoder->tags, (uint32_t)tags);
    decoder->listener.reading(decoder->listener.context, reading);
}

static void take_rate(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    struct reading reading = take_head(decoder, &payload, time_ns);
    const char *rate = next_text(decoder, &payload);
    reading.kind = READING_RATE;
    reading.lacks_value = !*rate;
    reading.value = number_from(rate);
    reading.total = number_from(next_text(decoder, &payload));
    deliver(decoder, &reading, payload);
}

static void take_up_down(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    struct reading reading = take_head(decoder, &payload, time_ns);
    const char *rate = next_text(decoder, &payload), *level = next_text(decoder, &payload);
    reading.kind = *level ? READING_LEVEL : READING_RATE; // .NET 7 tells only the change
    reading.value = number_from(*level ? level : rate);
    if (*level || *rate)
        deliver(decoder, &reading, payload);
}

static void take_gauge(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    struct reading reading = take_head(decoder, &payload, time_ns);
    const char *level = next_text(decoder, &payload);
    reading.value = number_from(level);
    if (*level)
        deliver(decoder, &reading, payload);
}

// The quantiles are `0.5=12;0.95=40;0.99=61`, or empty if nothing was measured.
static void take_histogram(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    struct reading reading = take_head(decoder, &payload, time_ns);
    const char *own_tags = reading.tags, *rest = next_text(decoder, &payload);
    cursor_skip(&payload, sizeof(int32_t) + sizeof(double)); // the count and the sum
    struct buffer *tags = fresh_text(decoder);
    reading.kind = READING_QUANTILE;
    for (const char *equals; (equals = strchr(rest, '='));) {
        size_t size = strcspn(equals + 1, ";");
        tags->size = 0;
        buffer_printf(tags, "%s%sPercentile=%g", own_tags, *own_tags ? "," : "",
                      100 * parse_number(rest, (size_t)(equals - rest)));
        reading.tags = buffer_text(tags);
        reading.value = parse_number(equals + 1, size);
        deliver(decoder, &reading, payload);
        rest = equals + 1 + size + (equals[1 + size] == ';');
    }
}

static void take_collection_start(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    (void)time_ns;
    uint64_t from = cursor_u64(&payload), to = cursor_u64(&payload); // in ticks of 100 ns
    decoder->meter_interval_ns = interval_from_seconds((double)(to - from) / 1e7);
}

static void take_instrument(struct counter_decoder *decoder, struct cursor payload, bool is_reported)
{
    enum { METER, VERSION, NAME, TYPE, UNIT, DESCRIPTION, INSTRUMENT_TAGS, METER_TAGS, SCOPE, FIELDS };
    const char *fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = next_text(decoder, &payload);
    uint32_t id = cursor_u32(&payload);
    if (id && is_reported)
        *map_at(&decoder->instrument_tags, id) = map_pair(interner_add_text(&decoder->tags, fields[METER_TAGS]),
                                                          interner_add_text(&decoder->tags, fields[INSTRUMENT_TAGS]));
    if (decoder->listener.instrument)
        decoder->listener.instrument(decoder->listener.context, fields[METER], fields[NAME], is_reported);
}

static void take_reported(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    (void)time_ns;
    take_instrument(decoder, payload, true);
}

static void take_published(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns)
{
    (void)time_ns;
    take_instrument(decoder, payload, false);
}

// As MetricsEventSource.cs in dotnet/runtime defines them. Each begins with the id of a session or a client.
static const struct meter_event {
    const char *name;
    void (*take)(struct counter_decoder *decoder, struct cursor payload, int64_t time_ns);
    enum meter_trouble trouble; // without `take`
} meter_events[] = {
    {"CounterRateValuePublished", take_rate},
    {"GaugeValuePublished", take_gauge},
    {"UpDownCounterRateValuePublished", take_up_down},
    {"HistogramValuePublished", take_histogram},
    {"CollectionStart", take_collection_start},
    {"BeginInstrumentReporting", take_reported},
    {"InstrumentPublished", take_published},
    {"Error", NULL, METER_ERROR},
    {"ObservableInstrumentCallbackError", NULL, METER_ERROR},
    {"TimeSeriesLimitReached", NULL, METER_SERIES_LIMIT},
    {"HistogramLimitReached", NULL, METER_HISTOGRAM_LIMIT},
    {"MultipleSessionsNotSupportedError", NULL, METER_TAKEN},
    {"MultipleSessionsConfiguredIncorrectlyError", NULL, METER_OTHER_SETTINGS},
};

static const struct meter_event *find_meter_event(const struct event_type *type)
{
    for (size_t i = 0; i < COUNT_OF(meter_events) && text_equal(type->provider, METRICS_PROVIDER); i++)
        if (text_equal(type->name, meter_events[i].name))
            return &meter_events[i];
    return NULL;
}

static bool is_event_counter(const struct event_type *type)
{
    return text_equal(type->name, "EventCounters");
}

bool counter_decoder_wants(const struct event_type *type)
{
    return is_event_counter(type) || find_meter_event(type);
}

static void take_meter_event(struct counter_decoder *decoder, const struct meter_event *kind, const struct event *event)
{
    struct cursor payload = event_payload(event);
    const char *id = next_text(decoder, &payload);
    if (kind->take)
        kind->take(decoder, payload, event->time_ns);
    else if (decoder->listener.trouble)
        decoder->listener.trouble(decoder->listener.context, kind->trouble,
                                  kind->trouble == METER_ERROR ? next_text(decoder, &payload) : id);
}

void counter_decoder_take(struct counter_decoder *decoder, const struct event *event)
{
    const struct meter_event *kind = find_meter_event(event->type);
    decoder->text_count = 0;
    if (kind)
        take_meter_event(decoder, kind, event);
    else if (is_event_counter(event->type))
        take_event_counter(decoder, event);
}

const char *meter_trouble_describe(enum meter_trouble trouble)
{
    static const char *const sentences[METER_OTHER_SETTINGS + 1] = {
        [METER_ERROR] = "a Meter threw an exception, so some of its values are missing",
        [METER_SERIES_LIMIT] = "the process has more series than --maxTimeSeries allows, and leaves the rest out",
        [METER_HISTOGRAM_LIMIT] =
            "the process has more histograms than --maxHistograms allows, and leaves the rest out",
    };
    return sentences[trouble];
}
