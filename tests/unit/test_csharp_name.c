#include "check.h"

#include "model/csharp_name.h"

TEST(generated_names_read_like_the_source)
{
    static const struct {
        const char *type, *name, *expected_type, *expected_name;
        bool is_body;
    } cases[] = {
        {"Shop.Orders", "Place", "Shop.Orders", "Place"},
        {"Shop.Orders+<PlaceAsync>d__4", "MoveNext", "Shop.Orders", "PlaceAsync", true},
        {"Shop.Orders+<>c__DisplayClass3_0", "<Place>b__1", "Shop.Orders", "Place.lambda1"},
        {"Shop.Orders+<>c", "<Place>b__3_2", "Shop.Orders", "Place.lambda2"},
        {"Shop.Orders", "<Place>g__Check|3_0", "Shop.Orders", "Place.Check"},
        {"Program+<>c+<<<Main>$>b__0_1>d", "MoveNext", "Program", "Main.lambda1", true},
        {"Program", "<Main>$", "Program", "Main"},
        {"Shop.Orders+<All>d__1", "System.IDisposable.Dispose", "Shop.Orders", "All.System.IDisposable.Dispose"},
        {"Shop.Cache`1+Entry[System.Int32]", "Touch", "Shop.Cache<int>+Entry", "Touch"},
        {"Map`2[System.__Canon,System.Collections.Generic.List`1[System.Byte[]]]", ".ctor", "Map<T,List<byte[]>>",
         ".ctor"},
        {"Shop.Cache`1+<GetAsync>d__2`1[System.Int32,System.__Canon]", "MoveNext", "Shop.Cache<int>", "GetAsync", true},
        {"", "<unclosed", "", "<unclosed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer) struct buffer type = {0}, name = {0};
        bool is_body = csharp_name((struct method){.type = cases[i].type, .name = cases[i].name}, &type, &name);
        assert_string_equal(buffer_text(&type), cases[i].expected_type);
        assert_string_equal(buffer_text(&name), cases[i].expected_name);
        assert_int_equal(is_body, cases[i].is_body);
    }
}

TEST(parameters_are_short)
{
    SCOPED(buffer) struct buffer out = {0};
    const char *signature = "instance void  (int32,class System.String[],value class Shop.Money&,class Map`2<!0,!1>)";
    csharp_put_parameters((struct method){.signature = signature}, &out);
    assert_string_equal(buffer_text(&out), "(int, string[], Money&, Map)");
}

RUN_TESTS(cmocka_unit_test(generated_names_read_like_the_source), cmocka_unit_test(parameters_are_short))
