#include "base/text.h"
#include "base/units.h"
#include "capture/bursts.h"
#include "capture/landmarks.h"
#include "capture/memory_meter.h"
#include "capture/sightings.h"
#include "check.h"

TEST(bursts_cost_under_ten_megabytes_a_day)
{
    enum { LEAK_BYTES = 1500 };
    const int64_t day_ns = NS_PER_SECOND * 24 * 3600;
    uint64_t done = 0, by_day[7] = {0};
    for (int64_t now_ns = 0; now_ns < 7 * day_ns; now_ns += bursts_interval_ns(++done, now_ns))
        by_day[now_ns / day_ns]++;
    for (size_t day = 0; day < COUNT_OF(by_day); day++)
        assert_in_range(by_day[day] * LEAK_BYTES, 1, 10000000);
    assert_int_equal(bursts_interval_ns(1500, 300 * NS_PER_SECOND), 200 * NS_PER_MS);
}

TEST(a_schedule_costs_under_ten_megabytes_a_day)
{
    enum { LEAK_BYTES = 1500, DAY_SECONDS = 24 * 3600 };
    static const int64_t schedules[][2] = {{1800, 60}, {60, 60}, {300, 10}, {20, 20}, {7200, 3600}}; // every, for
    for (size_t i = 0; i < COUNT_OF(schedules); i++) {
        struct burst_budget budget = {0};
        int64_t duration_ns = schedules[i][1] * NS_PER_SECOND, by_day[3] = {0};
        for (int64_t now = 0; now < 3 * (int64_t)DAY_SECONDS; now += schedules[i][0]) {
            int64_t gap_ns = burst_budget_spend(&budget, now * NS_PER_SECOND, duration_ns);
            by_day[now / DAY_SECONDS] += MAX_OF(duration_ns / gap_ns, 1);
            if (!now && schedules[i][1] <= 60)
                assert_int_equal(gap_ns, 200 * NS_PER_MS);
        }
        for (size_t day = 0; day < COUNT_OF(by_day); day++)
            assert_in_range(by_day[day] * LEAK_BYTES, 3000000, 10000000);
    }
}

TEST(memory_is_surveyed_seldom_unless_it_moves)
{
    struct memory_meter meter = {.load_bytes = 1600, .read_ns = NS_PER_SECOND, .cost_ns = 10 * NS_PER_MS};
    assert_true(memory_meter_is_due(&(struct memory_meter){0}, 1, 0));
    assert_false(memory_meter_is_due(&meter, 20 * NS_PER_SECOND, 1690));
    assert_true(memory_meter_is_due(&meter, 21 * NS_PER_SECOND, 1600));
    assert_false(memory_meter_is_due(&meter, 2 * NS_PER_SECOND, 9000));
    assert_true(memory_meter_is_due(&meter, 3 * NS_PER_SECOND, 1710));
    assert_true(memory_meter_is_due(&meter, 3 * NS_PER_SECOND, 1490));
}

static void note(struct landmarks *landmarks, uint64_t start, uint32_t size, const char *type, const char *name)
{
    SCOPED(buffer) struct buffer payload = {0};
    buffer_fill(&payload, 0, 16);
    buffer_put_u64(&payload, start);
    buffer_put_u32(&payload, size);
    buffer_fill(&payload, 0, 8);
    text_encode_utf16z(&payload, type);
    text_encode_utf16z(&payload, name);
    text_encode_utf16z(&payload, "");
    landmarks_note(landmarks, cursor_over(payload.data, payload.size));
}

TEST(waits_are_found_beneath_glue_and_end_where_the_next_method_starts)
{
    SCOPED(landmarks) struct landmarks landmarks = {0};
    note(&landmarks, 0x3000, 0x100, "System.Threading.Thread", "PollGC");
    note(&landmarks, 0x1000, 0x1000, "System.Threading.Thread", "Sleep");
    note(&landmarks, 0x1800, 0x100, "Shop", "Work");
    note(&landmarks, 0x4000, 0x100, "dynamicClass", "IL_STUB_PInvoke");
    assert_true(landmarks_is_wait(&landmarks, &(struct event_stack){(uint64_t[]){0x1010, 0x1810}, 2}));
    assert_true(landmarks_is_wait(&landmarks, &(struct event_stack){(uint64_t[]){0x4010, 0x1010}, 2}));
    assert_true(landmarks_is_wait(&landmarks, &(struct event_stack){(uint64_t[]){0x9000, 0x1010}, 2}));
    assert_false(landmarks_is_wait(&landmarks, &(struct event_stack){(uint64_t[]){0x1810, 0x1010}, 2}));
    assert_false(landmarks_is_wait(&landmarks, &(struct event_stack){(uint64_t[]){0x4010}, 1}));

    struct event_stack polling = {(uint64_t[]){0x3010, 0x1810}, 2};
    assert_false(landmarks_is_wait(&landmarks, &polling));
    assert_int_equal(polling.depth, 1);
    assert_int_equal(polling.frames[0], 0x1810);
}

TEST(sightings_stay_few_and_evenly_spread)
{
    SCOPED(sightings) struct sightings sightings = {0};
    for (int64_t time_ns = 0; time_ns < 1000; time_ns++)
        sightings_add(&sightings, time_ns, &(struct event_stack){(uint64_t[]){1}, 1}, 0);
    assert_in_range(sightings.stacks.count, 16, 32);
    for (size_t i = 0; i < sightings.stacks.count; i++)
        assert_int_equal(sightings.stacks.items[i].time_ns, i * 32);
}

RUN_TESTS(cmocka_unit_test(bursts_cost_under_ten_megabytes_a_day),
          cmocka_unit_test(a_schedule_costs_under_ten_megabytes_a_day),
          cmocka_unit_test(memory_is_surveyed_seldom_unless_it_moves),
          cmocka_unit_test(waits_are_found_beneath_glue_and_end_where_the_next_method_starts),
          cmocka_unit_test(sightings_stay_few_and_evenly_spread))
