#include "check.h"

#include "model/code_map.h"

static void add(struct code_map *map, enum code_change change, int64_t time_ns, uint64_t start, uint32_t size,
                const char *name)
{
    code_map_add(map, change, time_ns, &(struct code_range){start, size, 7, {METHOD_MANAGED, "", "T", name, "()"}});
}

static const char *name_of(struct code_map *map, uint32_t location)
{
    return code_map_resolve(map, location).name;
}

TEST(names_may_come_last)
{
    AUTO(code_map) struct code_map *map = code_map_create();
    uint32_t inside = code_map_locate(map, 0x1010, 5), behind = code_map_locate(map, 0x1020, 5);
    uint32_t outside = code_map_locate(map, 0x1021, 5);
    add(map, CODE_PRESENT, 9, 0x1000, 0x20, "A");
    code_map_add_module(map, 7, "C:\\app\\Shop.DLL");
    assert_string_equal(name_of(map, inside), "A");
    assert_string_equal(code_map_resolve(map, inside).module, "Shop");
    assert_string_equal(name_of(map, behind), "A");
    assert_int_equal(code_map_resolve(map, outside).kind, METHOD_UNNAMED);
}

TEST(a_reused_address_gets_the_name_of_its_time)
{
    AUTO(code_map) struct code_map *map = code_map_create();
    uint32_t first = code_map_locate(map, 0x1010, 1), version = code_map_version(map);
    add(map, CODE_UNLOADED, 2, 0x1000, 0x20, "A");
    assert_int_not_equal(code_map_version(map), version);
    uint32_t late_arrival = code_map_locate(map, 0x1010, 1);
    add(map, CODE_LOADED, 3, 0x1008, 0x20, "B");
    uint32_t second = code_map_locate(map, 0x1010, 4);
    add(map, CODE_UNLOADED, 5, 0x1008, 0x20, "B");
    uint32_t third = code_map_locate(map, 0x1010, 7);
    add(map, CODE_PRESENT, 9, 0x1000, 0x40, "C");

    assert_string_equal(name_of(map, first), "A");
    assert_string_equal(name_of(map, late_arrival), "A");
    assert_string_equal(name_of(map, second), "B");
    assert_string_equal(name_of(map, third), "C");
}

TEST(a_guessed_size_yields_to_a_real_method)
{
    AUTO(code_map) struct code_map *map = code_map_create();
    add(map, CODE_LOADED, 1, 0x1000, 0x1000, "Guessed");
    add(map, CODE_PRESENT, 9, 0x1100, 0x20, "Real");
    assert_string_equal(name_of(map, code_map_locate(map, 0x1110, 5)), "Real");
    assert_string_equal(name_of(map, code_map_locate(map, 0x1010, 5)), "Guessed");
}

RUN_TESTS(cmocka_unit_test(names_may_come_last), cmocka_unit_test(a_reused_address_gets_the_name_of_its_time),
          cmocka_unit_test(a_guessed_size_yields_to_a_real_method))
