#include "check.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "render/render.h"

static void assert_puts(void (*put)(struct buffer *, const char *), const char *text, const char *expected)
{
    SCOPED(buffer) struct buffer out = {0};
    put(&out, text);
    assert_string_equal(buffer_text(&out), expected);
}

TEST(utf16_makes_a_round_trip)
{
    const char *text = "naïve 日本語 🙂";
    SCOPED(buffer) struct buffer wide = {0}, narrow = {0};
    text_encode_utf16z(&wide, text);
    assert_int_equal(wide.size, 2 * 13);
    struct cursor c = cursor_over(wide.data, wide.size);
    text_put_utf16(&narrow, cursor_utf16z(&c));
    assert_string_equal(buffer_text(&narrow), text);

    narrow.size = 0;
    text_put_utf16(&narrow, (struct utf16){(const uint8_t *)"\x00\xd8x\x00", 2});
    assert_string_equal(buffer_text(&narrow), "\xef\xbf\xbdx");
}

TEST(text_stays_text)
{
    assert_puts(text_put_printable, "a\033[31m\n\xc2\x9b\xff", "a\\x1b[31m\\n\\x9b\xef\xbf\xbd");
    assert_puts(text_put_shell_word, "my trace's $HOME", "'my trace'\\''s $HOME'");
    assert_puts(text_put_shell_word, "out/a.nettrace", "out/a.nettrace");
    assert_puts(render_csv_text, "=1+1", "\"'=1+1\"");
    assert_puts(render_csv_text, "say \"a\", b", "\"say \"\"a\"\", b\"");
    assert_puts(render_csv_text, "plain", "plain");
}

TEST(json_is_valid_whatever_it_is_given)
{
    SCOPED(buffer) struct buffer out = {0};
    struct json json = {.out = &out};
    json_open(&json, '[');
    json_string(&json, "\"\\\n\001\xff");
    json_number(&json, NAN);
    json_number(&json, 0.1);
    json_unsigned(&json, UINT64_MAX);
    json_close(&json, ']');
    assert_string_equal(buffer_text(&out), "[\"\\\"\\\\\\n\\u0001\xef\xbf\xbd\",null,0.1,18446744073709551615]");
}

TEST(shortened_text_fits)
{
    for (size_t width = 4; width < 20; width++) {
        SCOPED(buffer) struct buffer out = {0};
        text_put_shortened(&out, "日本語の名前.And.A.Long.Tail", width);
        assert_in_range(text_width(buffer_text(&out)), width - 2, width);
    }
}

RUN_TESTS(cmocka_unit_test(utf16_makes_a_round_trip), cmocka_unit_test(text_stays_text),
          cmocka_unit_test(json_is_valid_whatever_it_is_given), cmocka_unit_test(shortened_text_fits))
