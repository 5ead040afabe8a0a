#include "net/crypto.h"

#include <errno.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/random.h>
#include <unistd.h>

#include "net/tls.h"

#define BASE64_COMMON "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// These calls fail only when memory runs out.
static void must(bool succeeded)
{
    if (!succeeded)
        memory_exhausted();
}

struct digest crypto_sha256(const void *data, size_t size)
{
    tls_start_library();
    struct digest digest;
    must(EVP_Digest(data, size, digest.bytes, NULL, EVP_sha256(), NULL));
    return digest;
}

struct digest crypto_hmac_sha256(const void *key, size_t key_size, const char *text)
{
    tls_start_library();
    struct digest digest;
    must(HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, strlen(text), digest.bytes, NULL));
    return digest;
}

struct digest_text crypto_hex(struct digest digest)
{
    struct digest_text hex;
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", digest.bytes[i]);
    return hex;
}

int crypto_sha256_file(int fd, uint64_t offset, uint64_t size, struct digest *out)
{
    tls_start_library();
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    must(state && EVP_DigestInit(state, EVP_sha256()));
    int errnum = 0;
    for (uint64_t done = 0; done < size && !errnum;) {
        char piece[64 * 1024];
        ssize_t got = pread(fd, piece, MIN_OF(sizeof piece, size - done), (off_t)(offset + done));
        if (got > 0) {
            must(EVP_DigestUpdate(state, piece, (size_t)got));
            done += (uint64_t)got;
        } else {
            errnum = got ? errno : ENODATA;
        }
    }
    must(EVP_DigestFinal(state, out->bytes, NULL));
    EVP_MD_CTX_free(state);
    return errnum;
}

void crypto_random(void *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = getrandom((char *)out + done, size - done, 0);
        must(got > 0 || errno == EINTR);
        done += (size_t)MAX_OF(got, 0);
    }
}

int64_t crypto_random_up_to(int64_t limit)
{
    uint64_t chance;
    crypto_random(&chance, sizeof chance);
    return (int64_t)(chance % ((uint64_t)limit + 1));
}

struct uuid_text crypto_random_uuid(void)
{
    struct digest chance;
    crypto_random(&chance, sizeof chance);
    chance.bytes[6] = (chance.bytes[6] & 0x0f) | 0x40; // the version
    chance.bytes[8] = (chance.bytes[8] & 0x3f) | 0x80; // the variant
    struct digest_text hex = crypto_hex(chance);
    struct uuid_text uuid;
    snprintf(uuid.text, sizeof uuid.text, "%.8s-%.4s-%.4s-%.4s-%.12s", hex.text, hex.text + 8, hex.text + 12,
             hex.text + 16, hex.text + 20);
    return uuid;
}

bool crypto_equal(const void *a, const void *b, size_t size)
{
    return CRYPTO_memcmp(a, b, size) == 0;
}

void base64_put(struct buffer *out, const void *data, size_t size, enum base64_alphabet alphabet)
{
    const char *digits = alphabet == BASE64_URL ? BASE64_COMMON "-_" : BASE64_COMMON "+/";
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i += 3) {
        size_t count = MIN_OF(size - i, 3);
        uint32_t group = 0;
        for (size_t j = 0; j < count; j++)
            group |= (uint32_t)bytes[i + j] << (16 - 8 * j);
        for (size_t j = 0; j <= count; j++)
            buffer_put_char(out, digits[group >> (18 - 6 * j) & 63]);
        if (alphabet == BASE64_PLAIN)
            buffer_fill(out, '=', 3 - count);
    }
}

bool base64_decode(const char *text, size_t size, struct buffer *out)
{
    static const char digits[] = BASE64_COMMON "+/-_";
    while (size && text[size - 1] == '=')
        size--;
    uint32_t group = 0;
    for (size_t i = 0, bits = 0; i < size; i++) {
        const char *digit = memchr(digits, text[i], sizeof digits - 1);
        if (!digit)
            return false;
        uint32_t value = (uint32_t)(digit - digits);
        group = group << 6 | (value < 64 ? value : value - 2);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            buffer_put_u8(out, (uint8_t)(group >> bits));
        }
    }
    return size % 4 != 1;
}
