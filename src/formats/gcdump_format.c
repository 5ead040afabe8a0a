#include "formats/gcdump_format.h"

#include "base/text.h"

// A kind's first title is the one that we write: dotnet-gcdump's, where it has one. The others are PerfView's.
static const struct {
    enum heap_root_kind kind;
    const char *title;
} root_titles[] = {
    {ROOT_STATIC, "[static vars]"},
    {ROOT_THREAD_STATIC, GCDUMP_THREAD_STATICS},
    {ROOT_STRONG_HANDLE, "[strong Handles]"},
    {ROOT_STRONG_HANDLE, "[StrongHandle]"},
    {ROOT_STRONG_HANDLE, "[SizedRefHandle]"},
    {ROOT_PINNING_HANDLE, "[pinning Handles]"},
    {ROOT_PINNING_HANDLE, "[Pinned handles]"},
    {ROOT_PINNING_HANDLE, "[PinnedHandle]"},
    {ROOT_PINNING_HANDLE, "[AsyncPinnedHandle]"},
    {ROOT_PINNING_HANDLE, "[AsyncPinning handles]"},
    {ROOT_COM, "[COM/WinRT Objects]"},
    {ROOT_COM, "[RefCountedHandle]"},
    {ROOT_OTHER, "[other Handles]"},
    {ROOT_LOCAL, "[local vars]"},
    {ROOT_LOCAL, "[Stack]"},
    {ROOT_PINNING_LOCAL, "[Pinned local vars]"},
    {ROOT_FINALIZER, "[finalizer Handles]"},
    {ROOT_FINALIZER, "[FinalizerQueue]"},
    {ROOT_DEPENDENT, "[Dependent Handles]"},
    {ROOT_UNKNOWN, "[unknown roots]"},
};

const char *gcdump_root_title(enum heap_root_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(root_titles); i++)
        if (root_titles[i].kind == kind)
            return root_titles[i].title;
    return "[.NET Roots]";
}

enum heap_root_kind gcdump_root_kind(const char *title)
{
    for (size_t i = 0; i < COUNT_OF(root_titles); i++)
        if (text_same(root_titles[i].title, title))
            return root_titles[i].kind;
    return ROOT_NONE;
}

void gcdump_put_string(struct buffer *out, const char *text)
{
    if (!text) {
        buffer_put_u32(out, UINT32_MAX);
        return;
    }
    SCOPED(buffer) struct buffer wide = {0};
    text_encode_utf16z(&wide, text);
    buffer_put_u32(out, (uint32_t)(wide.size / 2 - 1));
    for (struct cursor units = cursor_over(wide.data, wide.size - 2); cursor_left(&units);) {
        uint16_t unit = cursor_u16(&units);
        if (unit >= 0x800)
            buffer_put_u8(out, (uint8_t)(0xe0 | unit >> 12));
        if (unit >= 0x80)
            buffer_put_u8(out, (uint8_t)((unit >= 0x800 ? 0x80 : 0xc0) | (unit >> 6 & 0x3f)));
        buffer_put_u8(out, (uint8_t)(unit >= 0x80 ? 0x80 | (unit & 0x3f) : unit));
    }
}

const char *gcdump_take_string(struct cursor *c, struct buffer *out)
{
    SCOPED(buffer) struct buffer wide = {0};
    for (int32_t left = (int32_t)cursor_u32(c); left > 0 && !c->overrun; left--) {
        unsigned unit = cursor_u8(c), more = unit >= 0xe0 ? 2 : unit >= 0x80;
        for (unit &= more ? 0x3fU >> more : 0x7f; more; more--)
            unit = unit << 6 | (cursor_u8(c) & 0x3f);
        buffer_put_u16(&wide, (uint16_t)unit);
    }
    out->size = 0;
    text_put_utf16(out, (struct utf16){(const uint8_t *)wide.data, wide.size / 2});
    return buffer_text(out);
}
