#include "base/text.h"
#include "base/units.h"
#include "capture/triggers/judge.h"
#include "check.h"
#include "decode/layouts.h"

TEST(conditions_are_parsed)
{
    static const struct {
        const char *text;
        enum condition_kind kind;
        double limit;
        int64_t for_ns;
    } cases[] = {
        {"cpu-usage>80 for 10s", CONDITION_COUNTER, 80, 10 * NS_PER_SECOND},
        {" CPU-Usage >= 80% ", CONDITION_COUNTER, 80},
        {"gc-heap-size>1.5GB", CONDITION_COUNTER, 1.5e9},
        {"MyApp.Orders[queue.length]<-1", CONDITION_COUNTER, -1},
        {"memory>2GiB for 1m", CONDITION_MEMORY, 2.0 * GIB, 60 * NS_PER_SECOND},
        {"gc-pause>100ms", CONDITION_GC_PAUSE, 1e8},
        {"request[/a=b/*]>2s", CONDITION_REQUEST, 2e9},
        {"exception=System.IO.*", CONDITION_EXCEPTION},
    };
    SCOPED(conditions) struct conditions conditions = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_succeeds(conditions_add(&conditions, cases[i].text));
        const struct condition *parsed = &conditions.all.items[i];
        assert_true(parsed->kind == cases[i].kind && parsed->limit == cases[i].limit);
        assert_int_equal(parsed->for_ns, cases[i].for_ns);
    }
    static const char *const wrong[] = {"",
                                        ">5",
                                        "cpu-usage>",
                                        "cpu-usage=5",
                                        "cpu-usage>5GB",
                                        "cpu-usage>nan",
                                        "a[b>5",
                                        "a[]>5",
                                        "a[b,c]>5",
                                        "]>[",
                                        "memory>100%",
                                        "gc-pause<1s",
                                        "request>2s for 5s",
                                        "exception>1",
                                        "cpu-usage>1 for ever"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(conditions_add(&conditions, wrong[i]));
}

TEST(a_counter_has_to_hold_without_a_break)
{
    SCOPED(conditions) struct conditions conditions = {0};
    assert_succeeds(conditions_add(&conditions, "alloc-rate>1KB for 4s"));
    SCOPED(judge) struct judge judge;
    judge_init(&judge, conditions.all.items);
    static const double amounts[] = {2002, 2000, 2002, 2002}; // in two seconds
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        assert_null(judge.evidence);
        judge_take_reading(&judge,
                           &(struct reading){0, "System.Runtime", "alloc-rate", "", "B", "", "", "", READING_RATE,
                                             .value = amounts[i], .interval_ns = 2 * NS_PER_SECOND});
    }
    assert_string_equal(judge.evidence, "alloc-rate was 1001 B a second");
}

static void show_request(struct judge *judge, const char *name, uint8_t activity, int64_t time_ms)
{
    SCOPED(buffer) struct buffer payload = {0};
    text_encode_utf16z(&payload, "GET");
    text_encode_utf16z(&payload, "/orders");
    struct event_type type = {.provider = HOSTING_PROVIDER, .name = name};
    judge_take_event(judge, &(struct event){&type, NULL, (uint8_t *)payload.data, (uint32_t)payload.size,
                                            .time_ns = time_ms * NS_PER_MS, .activity = {{activity}}});
}

static void pass_seconds(struct judge *judge, int seconds)
{
    for (int64_t ns = 0; ns < seconds * NS_PER_SECOND; ns += JUDGE_TICK_NS)
        judge_tick(judge);
}

TEST(only_a_request_that_really_runs_is_slow)
{
    SCOPED(conditions) struct conditions conditions = {0};
    assert_succeeds(conditions_add(&conditions, "request>2s"));
    SCOPED(judge) struct judge judge;
    judge_init(&judge, conditions.all.items);
    show_request(&judge, "RequestStop", 1, 20); // another thread's events came first
    show_request(&judge, "RequestStart", 1, 10);
    show_request(&judge, "RequestStart", 2, 30); // its end is lost
    judge_forget(&judge);
    pass_seconds(&judge, 5);
    show_request(&judge, "RequestStart", 3, 5000);
    pass_seconds(&judge, 2);
    assert_null(judge.evidence);
    pass_seconds(&judge, 1);
    assert_non_null(strstr(judge.evidence, "GET /orders had run for 2."));
}

RUN_TESTS(cmocka_unit_test(conditions_are_parsed), cmocka_unit_test(a_counter_has_to_hold_without_a_break),
          cmocka_unit_test(only_a_request_that_really_runs_is_slow))
