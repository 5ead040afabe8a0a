// The encoding is that of ActivityTracker.cs in dotnet/runtime: twelve bytes of nibbles, then a checksum.
#include "decode/activity_path.h"

#include "base/map.h"
#include "base/memory.h"

enum {
    CODE_END = 0,
    CODE_LAST_SMALL = 0xa, // up to here, a nibble is the number itself
    CODE_OVERFLOW = 0xb,   // the path was too long, and the number that follows stands for its rest
    CODE_ONE_BYTE = 0xc,   // from here on, a number of one to four bytes follows
    PATH_BYTES = 12,
    PID_BITS = 22,
};

// The checksum is mixed with the process id, which we need not know: its high bits are zero.
static bool is_path(const struct guid *id)
{
    uint32_t words[4];
    memcpy(words, id, sizeof words);
    return !(((words[0] + words[1] + words[2] + 0x599d99ad) ^ words[3]) >> PID_BITS);
}

static unsigned nibble_at(const struct guid *id, size_t index)
{
    return index < 2 * (size_t)PATH_BYTES ? id->bytes[index / 2] >> (index % 2 ? 0 : 4) & 0xf : CODE_END;
}

// The bytes are little-endian. If `code` was the first half of its byte, the second half holds the highest bits.
static uint64_t read_wide(const struct guid *id, unsigned code, size_t *index)
{
    uint64_t number = *index % 2 ? nibble_at(id, (*index)++) : 0;
    size_t first = *index / 2, size = code - CODE_ONE_BYTE + 1;
    for (size_t i = MIN_OF(first + size, PATH_BYTES); i > first; i--)
        number = number << 8 | id->bytes[i - 1];
    *index += 2 * size;
    return number;
}

void activity_path_read(const struct guid *id, struct activity_path *out)
{
    uint64_t halves[2], key = 0;
    memcpy(halves, id, sizeof halves);
    out->depth = 0;
    if (!is_path(id)) {
        if (halves[0] | halves[1])
            out->keys[out->depth++] = map_hash(map_hash(halves[0]) + halves[1]) | 1;
        return;
    }
    size_t index = 0;
    for (unsigned code; (code = nibble_at(id, index++)) != CODE_END;) {
        if (code == CODE_OVERFLOW) {
            key = ~key;
            continue;
        }
        key = map_hash(key + (code <= CODE_LAST_SMALL ? code : read_wide(id, code, &index)) + 1);
        out->keys[out->depth++] = key;
    }
}
