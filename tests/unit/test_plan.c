#include "check.h"

#include "base/array.h"
#include "capture/plan.h"
#include "decode/layouts.h"

#define CLR RUNTIME_PROVIDER

TEST(providers_parse_as_microsofts_do)
{
    SCOPED(arena) struct arena arena = {0};
    AUTO_ARRAY struct provider_list list = {0};
    assert_succeeds(providers_parse(&list, "A, B:ff:Verbose, a:0x10:9, C:::k=\"x,y;z:\\n\";l=2, B:100:0", &arena));
    assert_int_equal(list.count, 3);
    assert_true(list.items[0].keywords == 0x10 && list.items[0].level == LEVEL_VERBOSE);
    assert_true(list.items[1].keywords == 0x1ff && list.items[1].level == LEVEL_ALWAYS);
    assert_true(list.items[2].keywords == 0 && list.items[2].level == LEVEL_INFORMATIONAL);
    assert_string_equal(list.items[2].arguments, "k=\"x,y;z:\n\";l=2");

    static const char *const bad[] = {"", "A,,B", "A:-1", "A:10000000000000000", "A:1:-1", "A:1:1:k", "A:1:1:k=\"v"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(providers_parse(&list, bad[i], &arena));
}

TEST(each_level_of_the_runtime_gets_a_session)
{
    static const struct {
        struct plan_request request;
        size_t sessions;
        const char *providers;
    } cases[] = {
        {{.without_names = true}, 2, CLR ":0x14001:4," CLR ":0x8000:2"},
        {{"cpu-sampling,gc-verbose", .without_names = true}, 2, CLR ":0x8003:5," CLR ":0x14000:4"},
        {{.providers = "A", .runtime_keywords = "GC+jit"}, 2, CLR ":0x2000000018:5,A:0x0:4," CLR ":0x11:4"},
        {{.providers = CLR ":0:1", .without_names = true}, 1, CLR ":0x0:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(plan) struct plan plan;
        SCOPED(buffer) struct buffer text = {0};
        assert_succeeds(plan_init(&plan, &cases[i].request));
        plan_describe(&plan, &text);
        assert_string_equal(buffer_text(&text), cases[i].providers);
        assert_int_equal(plan.session_count, cases[i].sessions);
    }
}

TEST(an_event_that_two_sessions_deliver_belongs_to_one)
{
    enum { NAMES, EVENTS };
    SCOPED(plan) struct plan plan;
    assert_succeeds(plan_init(&plan, &(struct plan_request){.providers = CLR ":0x10:5"}));
    struct event_type load = {.provider = CLR, .keywords = 0x30, .level = 4, .known = EVENT_METHOD_LOAD};
    struct event_type jitting = {.provider = CLR, .keywords = 0x10, .level = 5, .known = FROM_RUNTIME + 145};
    assert_true(plan_assigns(&plan, NAMES, &load) && !plan_assigns(&plan, EVENTS, &load));
    assert_true(!plan_assigns(&plan, NAMES, &jitting) && plan_assigns(&plan, EVENTS, &jitting));
}

RUN_TESTS(cmocka_unit_test(providers_parse_as_microsofts_do),
          cmocka_unit_test(each_level_of_the_runtime_gets_a_session),
          cmocka_unit_test(an_event_that_two_sessions_deliver_belongs_to_one))
