// What the reader and the writer of .gcdump files share. The format has no specification but its source in Microsoft's
// PerfView: FastSerialization.cs, GCHeapDump.cs, graph.cs and MemoryGraph.cs.
//
// A file is a signature and one GCHeapDump object, which begins with a MemoryGraph object. An object is GCDUMP_BEGIN,
// its type, its fields and GCDUMP_END. A type is spelled out as an object once, and later referred to by its offset.
//
// A graph is its types, an offset into a blob for each node, the blob, and an address for each node. In the blob, a
// node is `type << 1 | has_size`, its size unless that is its type's, the number of its children, and each child as a
// distance from the node. Roots are nodes too, without a size and with a name in brackets.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "model/heap_graph.h"

#define GCDUMP_SIGNATURE "!FastSerialization.1"
#define GCDUMP_STATIC_PREFIX "[static var "
#define GCDUMP_THREAD_STATICS "[thread static vars]"

// Ours: a node whose children are the key and the value of each dependent handle, in turn.
#define GCDUMP_DEPENDENT_PAIRS "[keys and values of dependent handles]"

// Ours: a line of the log that is a notice, `clrlens warning [CODE]: MESSAGE`.
#define GCDUMP_NOTICE_PREFIX "clrlens warning ["
#define GCDUMP_NOTICE_INFIX "]: "

// .NET counts time in steps of 100 ns from the year 1.
#define GCDUMP_TICKS_AT_1970 INT64_C(621355968000000000)

enum gcdump_tag {
    GCDUMP_NULL = 1,
    GCDUMP_REFERENCE = 2,
    GCDUMP_BEGIN = 4,
    GCDUMP_END = 6,
    GCDUMP_BYTE = 8,
    GCDUMP_SKIP = 12,
    GCDUMP_STRING = 13,
};

// The name of the node that groups roots of a kind.
const char *gcdump_root_title(enum heap_root_kind kind);

// Knows the spellings of each of Microsoft's tools. ROOT_NONE for any other name.
enum heap_root_kind gcdump_root_kind(const char *title);

// A string is its count of UTF-16 units, or -1 for null, and then each unit as if it were a character in UTF-8.
void gcdump_put_string(struct buffer *out, const char *text);

// Replaces the contents of `out`. Null reads as "".
const char *gcdump_take_string(struct cursor *c, struct buffer *out);

enum { GCDUMP_NUMBER_MAX_SIZE = 5 };

// A number in the blob is signed, with seven bits to a byte and the high group first. Returns where it ends.
static inline uint8_t *gcdump_put_number(uint8_t *at, int32_t value)
{
    for (int shift = value >= -64 && value < 64 ? 0 : (31 - __builtin_clrsb(value)) / 7 * 7; shift; shift -= 7)
        *at++ = (uint8_t)(value >> shift | 0x80);
    *at++ = value & 0x7f;
    return at;
}

static inline int32_t gcdump_take_number(struct cursor *c)
{
    uint8_t byte = cursor_u8(c);
    uint32_t value = (byte & 0x3fU) - (byte & 0x40U);
    for (int size = 1; byte & 0x80 && size < GCDUMP_NUMBER_MAX_SIZE; size++) {
        byte = cursor_u8(c);
        value = value << 7 | (byte & 0x7f);
    }
    return (int32_t)value;
}
