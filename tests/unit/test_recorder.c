// The sorter, the writer and the recorder, read back through the parser.
#include "check.h"

#include "base/units.h"
#include "capture/recorder.h"
#include "formats/nettrace.h"
#include "formats/nettrace_parser.h"

enum { THREADS = 50, MAX_DEPTH = 40 };

// A sink that parses what it is given. Each event's payload is a number, from which its other parts follow.
struct reader {
    struct sink sink;
    struct nettrace_parser *parser;
    uint64_t events, sum, lost, sequence_points;
    int64_t time_ns;
    bool times_are_exact;
};

static uint32_t make_frames(uint64_t number, uint64_t frames[MAX_DEPTH])
{
    uint32_t depth = (uint32_t)(number % MAX_DEPTH);
    for (uint32_t i = 0; i < depth; i++)
        frames[i] = number * 31 + i;
    return depth;
}

static void on_event(void *context, const struct event *event)
{
    struct reader *reader = context;
    struct cursor payload = event_payload(event);
    uint64_t number = cursor_u64(&payload), frames[MAX_DEPTH];
    assert_string_equal(event->type->name, "Numbered");
    assert_true(event->sorted && event->time_ns >= reader->time_ns);
    assert_true(event->time_ns == (int64_t)number || !reader->times_are_exact);
    assert_int_equal(event->thread, number % THREADS);
    assert_int_equal(event->activity.bytes[15], number % 3);
    assert_int_equal(event->stack->depth, make_frames(number, frames));
    for (uint32_t i = 0; i < event->stack->depth; i++)
        assert_int_equal(event->stack->frames[i], frames[i]);
    reader->time_ns = event->time_ns;
    reader->events++;
    reader->sum += number;
}

static void on_lost(void *context, uint64_t count)
{
    ((struct reader *)context)->lost += count;
}

static void on_sequence_point(void *context, int64_t time_ns)
{
    struct reader *reader = context;
    assert_int_equal(time_ns, reader->time_ns);
    reader->sequence_points++;
}

static struct error *parse(struct sink *sink, struct buffer *blocks)
{
    return nettrace_parser_feed(((struct reader *)sink)->parser, blocks->data, blocks->size);
}

static struct recorder *begin(struct reader *reader)
{
    *reader = (struct reader){.sink.write = parse, .times_are_exact = true};
    reader->parser = nettrace_parser_create(
        &(struct event_sink){reader, .event = on_event, .lost = on_lost, .sequence_point = on_sequence_point});
    struct recorder *recorder = recorder_create(&reader->sink);
    recorder_begin(recorder, &(struct stream_header){.start_ticks = 123456789, .pointer_size = 8});
    return recorder;
}

static void finish(struct recorder *recorder, struct reader *reader)
{
    assert_succeeds(recorder_flush(recorder));
    assert_succeeds(nettrace_parser_feed(reader->parser, &(char){NETTRACE_NULL}, 1));
    assert_true(nettrace_parser_progress(reader->parser)->ended);
    assert_int_equal(nettrace_parser_progress(reader->parser)->missing_stacks, 0);
    nettrace_parser_destroy(reader->parser);
    recorder_destroy(recorder);
}

static void add(struct recorder *recorder, uint64_t number)
{
    static const struct event_field field = {"number", FIELD_U64};
    static const struct event_type type = {.provider = "Test", .name = "Numbered", .fields = &field, .field_count = 1};
    uint64_t frames[MAX_DEPTH];
    struct event_stack stack = {frames, make_frames(number, frames)};
    struct event event = {.stack = &stack,
                          .payload = (const uint8_t *)&number,
                          .payload_size = sizeof number,
                          .thread = number % THREADS,
                          .activity.bytes[15] = (uint8_t)(number % 3)};
    recorder_add(recorder, recorder_define(recorder, &type), (int64_t)number, &event);
}

TEST(events_in_any_order_come_out_sorted_and_whole)
{
    enum { BATCHES = 5, BATCH = 8000, SPAN = 1000000 };
    struct reader reader;
    struct recorder *recorder = begin(&reader);
    uint64_t seed = 1, sum = 0;
    for (uint64_t batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < BATCH; i++) {
            uint64_t number = batch * SPAN + random_next(&seed) % SPAN;
            add(recorder, number);
            sum += number;
        }
        recorder_add_loss(recorder, batch);
        assert_succeeds(recorder_flush(recorder));
    }
    finish(recorder, &reader);
    assert_int_equal(reader.events, BATCHES * BATCH);
    assert_int_equal(reader.sum, sum);
    assert_int_equal(reader.lost, 0 + 1 + 2 + 3 + 4);
    assert_true(reader.sequence_points >= 5);
}

TEST(a_late_event_is_kept_and_counted)
{
    struct reader reader;
    struct recorder *recorder = begin(&reader);
    reader.times_are_exact = false;
    add(recorder, 9 * NS_PER_MS);
    assert_succeeds(recorder_flush(recorder));
    add(recorder, 2 * NS_PER_MS);
    assert_succeeds(recorder_flush(recorder));
    assert_int_equal(recorder_totals(recorder).late, 1);
    assert_int_equal(recorder_totals(recorder).latest_ns, 7 * NS_PER_MS);
    finish(recorder, &reader);
    assert_int_equal(reader.events, 2);
}

static void set_paused(void *context, bool paused)
{
    *(bool *)context = paused;
}

TEST(a_source_that_is_far_ahead_waits_for_the_other)
{
    struct reader reader;
    struct recorder *recorder = begin(&reader);
    bool ahead_paused = false, behind_paused = false;
    struct source ahead = {.set_paused = set_paused, .context = &ahead_paused};
    struct source behind = {.set_paused = set_paused, .context = &behind_paused};
    recorder_attach(recorder, &ahead);
    recorder_attach(recorder, &behind);
    behind.settled_ns = 0;
    ahead.settled_ns = 1;
    while (!ahead_paused) {
        assert_true(ahead.settled_ns < 100000);
        add(recorder, (uint64_t)ahead.settled_ns);
        recorder_heard(recorder, &ahead);
        ahead.settled_ns++;
    }
    assert_false(behind_paused);
    assert_int_equal(reader.events, 0);

    behind.settled_ns = ahead.settled_ns;
    assert_succeeds(recorder_tick(recorder));
    assert_false(ahead_paused);
    assert_int_equal(reader.events, ahead.settled_ns - 1);
    finish(recorder, &reader);
}

RUN_TESTS(cmocka_unit_test(events_in_any_order_come_out_sorted_and_whole),
          cmocka_unit_test(a_late_event_is_kept_and_counted),
          cmocka_unit_test(a_source_that_is_far_ahead_waits_for_the_other))
