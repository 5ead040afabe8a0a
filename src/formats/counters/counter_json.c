// Reads the JSON of `counters collect`, ours and Microsoft's.
#include <math.h>

#include "base/json_reader.h"
#include "base/text.h"
#include "formats/counters/spelling.h"
#include "formats/detect.h"

enum { TIMESTAMP, PROVIDER, NAME, TAGS, TYPE, METER_TAGS, INSTRUMENT_TAGS, TEXTS };

struct reader {
    struct json_reader json;
    struct reading_sink sink;
    struct buffer texts[TEXTS];
    bool has_events;
};

static void reader_deinit(struct reader *reader)
{
    json_reader_deinit(&reader->json);
    for (size_t i = 0; i < TEXTS; i++)
        buffer_deinit(&reader->texts[i]);
}

static bool counter_json_recognise(struct cursor head)
{
    static const char *const marks[] = {"\"TargetProcess\"", "\"counterType\""};
    while (cursor_left(&head) && *head.at && strchr(" \t\r\n", *head.at))
        cursor_skip(&head, 1);
    for (size_t i = 0; i < COUNT_OF(marks) && cursor_left(&head) && *head.at == '{'; i++)
        if (memmem(head.at, cursor_left(&head), marks[i], strlen(marks[i])))
            return true;
    return false;
}

static void take_member(struct reader *reader, double *out_value)
{
    static const char *const keys[TEXTS] = {"timestamp",   "provider",  "name",          "tags",
                                            "counterType", "meterTags", "instrumentTags"};
    struct json_reader *json = &reader->json;
    const char *key = json_take_key(json);
    size_t text = 0;
    while (text < TEXTS && !text_same(key, keys[text]))
        text++;
    bool is_null = json_peek(json) == 'n';
    if (text < TEXTS && !is_null) {
        reader->texts[text].size = 0;
        buffer_puts(&reader->texts[text], json_take_string(json));
    } else if (text_same(key, "value") && !is_null) {
        *out_value = json_take_number(json);
    } else {
        json_skip(json);
    }
}

static void take_event(struct reader *reader)
{
    const char *texts[TEXTS];
    double value = NAN;
    for (size_t i = 0; i < TEXTS; i++)
        reader->texts[i].size = 0;
    for (json_enter(&reader->json, '{'); json_more(&reader->json, '}');)
        take_member(reader, &value);
    for (size_t i = 0; i < TEXTS; i++)
        texts[i] = buffer_text(&reader->texts[i]);

    // Every version of the tool has written these with the year first.
    struct spelled_time time = spelled_time(texts[TIMESTAMP]);
    enum date_order order = time.is_valid[MONTH_FIRST] ? MONTH_FIRST : DAY_FIRST;
    if (!reader->json.fault && (!time.is_valid[order] || !*texts[NAME]))
        json_reject(&reader->json, "an event with a timestamp and a name");
    if (reader->json.fault)
        return;
    struct reading reading = {time.unix_ns[order],
                              texts[PROVIDER],
                              texts[NAME],
                              texts[NAME],
                              "",
                              texts[TAGS],
                              texts[METER_TAGS],
                              texts[INSTRUMENT_TAGS],
                              text_same(texts[TYPE], "Rate") ? READING_RATE : READING_LEVEL,
                              .value = value,
                              .total = NAN};
    reader->sink.add(reader->sink.context, &reading);
}

static struct error *counter_json_read(struct input *input, struct reading_sink sink, struct report *notes)
{
    SCOPED(reader) struct reader reader = {{input}, sink};
    struct json_reader *json = &reader.json;
    for (json_enter(json, '{'); json_more(json, '}');) {
        if (!text_same(json_take_key(json), "Events")) {
            json_skip(json);
            continue;
        }
        reader.has_events = true;
        if (json_peek(json) == ']') // dotnet-counters takes the opening bracket away when it has no events
            return NULL;
        for (json_enter(json, '['); json_more(json, ']');)
            take_event(&reader);
    }
    if (!json->is_cut || !reader.has_events)
        return json_reader_error(json);
    report_warn(notes, "truncated",
                "the file ends early, as dotnet-counters leaves it when it is killed. It is read "
                "to its last whole value");
    return NULL;
}

const struct input_format counter_json_input = {
    "counters in JSON", .is_text = true, .recognise = counter_json_recognise, .read_counters = counter_json_read};
