// The few digests and encodings that tokens and signed requests need.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct digest {
    uint8_t bytes[32];
};

struct digest_text {
    char text[65];
};

struct digest crypto_sha256(const void *data, size_t size);
struct digest crypto_hmac_sha256(const void *key, size_t key_size, const char *text);
struct digest_text crypto_hex(struct digest digest);

// Of `size` bytes of a file. Returns 0 or an errno.
int crypto_sha256_file(int fd, uint64_t offset, uint64_t size, struct digest *out);

// Fit for secrets.
void crypto_random(void *out, size_t size);

// From 0 to `limit`, for jitter.
int64_t crypto_random_up_to(int64_t limit);

struct uuid_text {
    char text[37];
};

// Of version 4.
struct uuid_text crypto_random_uuid(void);

// Takes as long wherever the two differ.
bool crypto_equal(const void *a, const void *b, size_t size);

// The URL alphabet comes without padding.
enum base64_alphabet { BASE64_PLAIN, BASE64_URL };
void base64_put(struct buffer *out, const void *data, size_t size, enum base64_alphabet alphabet);

// Takes both alphabets, with or without padding.
bool base64_decode(const char *text, size_t size, struct buffer *out);
