// Calls the runtime's data access library, which runs in a confined helper process (dac/main.c).
//
// Its interfaces are COM objects, known here by their addresses in the helper. Once the helper has crashed or hung,
// every call fails.
#pragma once
#include "inspect/dac/install.h"
#include "inspect/dac/protocol.h"

struct dac;

// Borrows `space` and `install`. Fails if the library does not load, or does not accept the process's memory.
struct error *dac_start(struct space *space, uint64_t runtime_base, const struct install *install, struct dac **out);
void dac_destroy(struct dac *dac);
DEFINE_AUTO(dac)

// Why calls fail, or NULL.
const char *dac_failure(const struct dac *dac);

// Whether that is because the helper ended, and did not hang.
bool dac_has_crashed(const struct dac *dac);

// From now on the helper counts as hung at this moment of the monotonic clock; or, with 0, only by its usual limits.
void dac_set_deadline(struct dac *dac, int64_t deadline_ns);

// Makes it forget all that it has read.
void dac_flush(struct dac *dac);

enum dac_interface { DAC_PROCESS, DAC_SOS, DAC_SOS8, DAC_SOS14, DAC_SOS6, DAC_INTERFACE_COUNT };

// 0 if this runtime lacks it.
uint64_t dac_interface(const struct dac *dac, enum dac_interface which);

// Another interface of `object`, by its 16 bytes; or 0.
uint64_t dac_query(struct dac *dac, uint64_t object, const char *id);
void dac_release(struct dac *dac, uint64_t object);

// Whether the method returned S_OK. `object` may be 0.
bool dac_call(struct dac *dac, struct helper_call call);
#define DAC_CALL(dac, object, slot, ...) dac_call(dac, (struct helper_call){object, slot, 1, {__VA_ARGS__}})

// An argument for what a method gives by pointer. The area's first `size` bytes are zeroed.
uint64_t dac_out(struct dac *dac, unsigned area, size_t size);

// An argument for what a method takes by pointer. It uses area 0.
uint64_t dac_in(struct dac *dac, const void *data, size_t size);

// What a call left there.
void dac_fetch(struct dac *dac, unsigned area, void *out, size_t size);
uint64_t dac_fetch_word(struct dac *dac, unsigned area);

// Appends the UTF-16 text in area 0.
void dac_fetch_text(struct dac *dac, struct buffer *out);
enum { DAC_TEXT_UNITS = 32 * 1024 };

// A callback that lists what it is given behind a count, in the area that is its token.
uint64_t dac_collector(const struct dac *dac);

// The commonest shapes of ISOSDacInterface's methods. A structure is zeroed if the call fails.
bool dac_get(struct dac *dac, unsigned slot, void *out, size_t size);
bool dac_get_of(struct dac *dac, unsigned slot, uint64_t key, void *out, size_t size);
bool dac_put_name(struct dac *dac, unsigned slot, uint64_t key, struct buffer *out);
