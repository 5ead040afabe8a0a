#include "check.h"

#include "base/units.h"
#include "decode/layout_table.h"
#include "decode/layouts.h"
#include "decode/thread_samples.h"
#include "model/payload.h"

TEST(every_layout_parses_in_every_version)
{
    const struct {
        const char *provider;
        const struct layout *layouts;
    } tables[] = {
        {RUNTIME_PROVIDER, runtime_layouts}, {RUNDOWN_PROVIDER, rundown_layouts}, {PRIVATE_PROVIDER, private_layouts}};
    SCOPED(arena) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct layout *layout = tables[i].layouts; layout->name; layout++) {
            for (uint32_t version = 0; version < 6; version++) {
                struct event_type type = {
                    .provider = tables[i].provider, .name = "", .id = layout->id, .version = version};
                layouts_describe(&type, &arena);
                assert_string_equal(type.name, layout->name);
                assert_true(version < 5 || (type.field_count > 0) == (*layout->fields != '\0'));
            }
        }
    }
}

TEST(a_32_bit_payload_decodes_with_its_array)
{
    SCOPED(arena) struct arena arena = {0};
    struct event_type type = {.provider = RUNTIME_PROVIDER, .name = "", .id = 19, .pointer_size = 4};
    layouts_describe(&type, &arena);
    assert_true(event_type_is_named(&type, "gc/bulkedge"));
    const uint8_t payload[] = {9, 0, 0, 0, 2, 0, 0, 0, 1, 0, 16, 0, 0, 0, 3, 0, 0, 0, 32, 0, 0, 0, 4, 0, 0, 0};
    SCOPED(buffer) struct buffer out = {0};
    payload_json(&(struct event){&type, .payload = payload, .payload_size = sizeof payload},
                 &(struct json){.out = &out});
    assert_string_equal(buffer_text(&out), "{\"Index\":9,\"Count\":2,\"ClrInstanceID\":1,\"Values\":[{\"Value\":16,"
                                           "\"ReferencingFieldID\":3},{\"Value\":32,\"ReferencingFieldID\":4}]}");
}

static void check_order(void *context, const struct event *event)
{
    int64_t *expected = context;
    assert_int_equal(event->time_ns, (*expected)++);
}

TEST(shuffled_events_come_out_in_order)
{
    enum { COUNT = 1009 }; // a prime, so that stepping by any number visits each time once
    int64_t expected = 0;
    SCOPED(reorder) struct reorder reorder = {check_order, &expected};
    for (int64_t i = 0; i < COUNT; i++)
        reorder_hold(&reorder, &(struct event){.stack = &(struct event_stack){0},
                                               .payload = (const uint8_t *)"",
                                               .time_ns = i * 389 % COUNT});
    reorder_release(&reorder, 499);
    assert_int_equal(expected, 500);
    reorder_release(&reorder, INT64_MAX);
    assert_int_equal(expected, COUNT);
}

static void add_by_thread(void *weights, const struct sample *sample)
{
    ((double *)weights)[sample->thread] += sample->weight;
}

TEST(a_thread_weighs_nothing_while_it_is_not_sampled)
{
    double weights[3] = {0};
    AUTO(trace) struct trace *trace = trace_create();
    thread_samples_listen(trace, (struct sample_sink){weights, add_by_thread});
    struct event_sink sink = trace_sink(trace);
    struct event_type type = {.provider = SAMPLER_PROVIDER, .name = ""};
    sink.type(trace, &type);
    struct event_stack stack = {(const uint64_t[]){0x1000}, 1};
    for (int64_t tick = 0; tick < 100; tick++)
        for (uint64_t thread = 1; thread <= (tick < 10 || tick >= 90 ? 2 : 1); thread++)
            sink.event(trace, &(struct event){&type, &stack, .time_ns = tick * 2 * NS_PER_MS, .thread = thread});
    trace_finish(trace);
    assert_float_equal(weights[1], 200, 0.01);
    assert_float_equal(weights[2], 40, 0.01);
}

RUN_TESTS(cmocka_unit_test(every_layout_parses_in_every_version),
          cmocka_unit_test(a_32_bit_payload_decodes_with_its_array),
          cmocka_unit_test(shuffled_events_come_out_in_order),
          cmocka_unit_test(a_thread_weighs_nothing_while_it_is_not_sampled))
