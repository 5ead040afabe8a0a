#include "check.h"

#include "base/cursor.h"
#include "base/interner.h"
#include "base/spool.h"

TEST(a_varint_of_any_length_is_read_whole_or_not_at_all)
{
    static const uint8_t bytes[] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0x2a, 0x2a};
    enum { LONGEST = 9 };
    for (size_t length = 1; length <= LONGEST; length++) {
        for (size_t size = 0; size <= length + 2; size++) {
            struct cursor c = cursor_over(bytes + LONGEST - length, size);
            assert_int_equal(cursor_varint(&c), size < length ? 0 : (UINT64_C(1) << 7 * length) - 1);
            assert_int_equal(c.overrun, size < length);
            assert_int_equal(cursor_left(&c), size < length ? 0 : size - length);
        }
    }
}

TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 300 };
    uint64_t expected[KEYS] = {0}, seed = 1;
    SCOPED(map) struct map map = {0};
    for (int step = 0; step < 50000; step++) {
        uint64_t index = random_next(&seed) % KEYS, key = index << 20;
        if (random_next(&seed) % 3) {
            *map_at(&map, key) = expected[index] = (uint64_t)step + 1;
        } else {
            assert_int_equal(map_remove(&map, key), expected[index]);
            expected[index] = 0;
        }
        index = random_next(&seed) % KEYS;
        assert_int_equal(map_get(&map, index << 20), expected[index]);
    }
    size_t position = 0;
    for (struct map_slot slot; map_next(&map, &position, &slot); expected[slot.key >> 20] = 0)
        assert_int_equal(slot.value, expected[slot.key >> 20]);
    for (int index = 0; index < KEYS; index++)
        assert_int_equal(expected[index], 0);
}

TEST(equal_text_gets_one_id)
{
    SCOPED(interner) struct interner interner = {0};
    assert_int_equal(interner_add_text(&interner, ""), 0);
    assert_int_equal(interner_add_text(&interner, "a"), 1);
    assert_int_equal(interner_add(&interner, "a\0b", 3), 2);
    assert_int_equal(interner_add_text(&interner, "a"), 1);
    assert_int_equal(interner_get(&interner, 2).size, 3);
}

TEST(a_spool_returns_each_lane_in_order_after_spilling)
{
    enum { LANES = 5, RECORDS = 1500000 };
    SCOPED(spool) struct spool spool = {0};
    for (uint64_t i = 0; i < RECORDS; i++)
        spool_add(&spool, i % LANES, &i, sizeof i);
    assert_true(spool.file_size > 0);
    for (size_t lane = 0; lane < LANES; lane++) {
        SCOPED(spool_reader) struct spool_reader reader = {.spool = &spool, .lane = lane};
        uint64_t expected = lane;
        for (struct cursor *c; (c = spool_reader_next(&reader)) && cursor_u64(c) == expected;)
            expected += LANES;
        assert_int_equal(expected, RECORDS + lane);
    }
    assert_succeeds(spool_check(&spool));
}

RUN_TESTS(cmocka_unit_test(a_varint_of_any_length_is_read_whole_or_not_at_all),
          cmocka_unit_test(a_map_agrees_with_an_array), cmocka_unit_test(equal_text_gets_one_id),
          cmocka_unit_test(a_spool_returns_each_lane_in_order_after_spilling))
