#include "check.h"

#include "base/map.h"
#include "formats/aot_names.h"

static void assert_named(struct method method, const char *expected)
{
    AUTO_FREE char *whole = xasprintf("%s!%s %s", method.module, method.type, method.name);
    assert_string_equal(whole, expected);
}

static const char *const methods[][2] = {
    {"Orders_Api_Orders_Api_Cart__Add", "Orders.Api!Orders.Api.Cart Add"},
    {"Orders_Api_Program___Main__", "Orders.Api!Program <Main>$"},
    {"Orders_Api_Program___c____Main___b__0_1", "Orders.Api!Program+<>c <<Main>$>b__0_1"},
    {"Orders_Api_Program___c____Main___b__0_1_d__MoveNext", "Orders.Api!Program+<>c+<<<Main>$>b__0_1>d MoveNext"},
    {"Orders_Api_Shop_Cart__PlaceAsync_d__4__MoveNext", "Orders.Api!Shop.Cart+<PlaceAsync>d__4 MoveNext"},
    {"Orders_Api_Shop_Cart___cctor", "Orders.Api!Shop.Cart .cctor"},
    {"Npgsql_Npgsql_NpgsqlCommand__get_Timeout", "Npgsql!Npgsql.NpgsqlCommand get_Timeout"},
    {"Int32__ToString_2", "System.Private.CoreLib!System.Int32 ToString_2"},
    {"ThreadEntryPoint", "System.Private.CoreLib! ThreadEntryPoint"},
    {"__managed__Main", "System.Private.CoreLib! __managed__Main"},
    {"Orders_Api__Module___StartupCodeMain", "System.Private.CoreLib!Internal.CompilerGenerated StartupCodeMain"},
    {"System_Console_Interop_Sys__Read", "System.Console!Interop+Sys Read"},
    {"System_Net_Sockets_System_Net_Sockets_Socket__Send", "System.Net.Sockets!System.Net.Sockets.Socket Send"},
    {"S_P_CoreLib_System_Number___FormatInt32_g__FormatInt32Slow_21_0",
     "System.Private.CoreLib!System.Number <FormatInt32>g__FormatInt32Slow|21_0"},
    {"S_P_CoreLib_System_IO_Files___c__DisplayClass3_0___UserDirectories_b__1",
     "System.Private.CoreLib!System.IO.Files+<>c__DisplayClass3_0 <UserDirectories>b__1"},
    {"S_P_CoreLib_System_GC__AllocateArray<UInt8>", "System.Private.CoreLib!System.GC AllocateArray"},
    {"S_P_CoreLib_System_Collections_Generic_Dictionary_2_Enumerator<System___Canon__Bool>__MoveNext",
     "System.Private.CoreLib!System.Collections.Generic.Dictionary`2+Enumerator[System.__Canon,System.Boolean] "
     "MoveNext"},
};

TEST(methods_are_spelled_as_the_runtime_would)
{
    SCOPED(arena) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        assert_named(aot_name_method(methods[i][0], "Orders.Api", &arena), methods[i][1]);
}

TEST(so_are_types)
{
    static const char *const types[][2] = {
        {"_ZTV6String", "System.Private.CoreLib!System.String "},
        {"_ZTV24__Array<Shop_Shop_Order>", "Shop!Shop.Order[] "},
        {"_ZTV21Boxed_Shop_Shop_Money", "Shop!Shop.Money "},
        {"_ZTV60S_P_CoreLib_System_Tuple_2<__Array<UInt8>__Shop_Shop_Cart__PlaceAsync_d__0>",
         "System.Private.CoreLib!System.Tuple`2[System.Byte[],Shop.Cart+<PlaceAsync>d__0] "},
    };
    SCOPED(arena) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_named(aot_name_type(types[i][0], "Shop", &arena), types[i][1]);
}

// Each is on the heap and no longer than it has to be, so that the sanitizer sees a step beyond its end.
TEST(any_splice_of_two_symbols_has_a_name)
{
    for (uint64_t seed = 1; seed <= 50000; seed++) {
        SCOPED(arena) struct arena arena = {0};
        uint64_t random = map_hash(seed);
        const char *head = methods[random % COUNT_OF(methods)][0],
                   *tail = methods[(random >> 8) % COUNT_OF(methods)][0];
        head += (random >> 16) % 4 ? 0 : (random >> 18) % strlen(head);
        tail += (random >> 28) % strlen(tail);
        AUTO_FREE char *symbol = xasprintf("%.*s%.*s", (int)(1 + (random >> 38) % strlen(head)), head,
                                           (int)((random >> 50) % (2 * strlen(tail))), tail);
        assert_true(*aot_name_method(symbol, "Orders.Api", &arena).name);
        assert_non_null(aot_name_type(symbol, "", &arena).type);
    }
}

RUN_TESTS(cmocka_unit_test(methods_are_spelled_as_the_runtime_would), cmocka_unit_test(so_are_types),
          cmocka_unit_test(any_splice_of_two_symbols_has_a_name))
