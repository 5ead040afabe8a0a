// Names some addresses of a running process, as the API spells a frame. It keeps nothing of its other methods.
#pragma once
#include "base/interner.h"
#include "monitor/work/work.h"

struct frame {
    uint64_t address, module_id;
    uint32_t token;
    const char *module, *type, *method, *signature;
};

// A zeroed one is empty and ready.
struct frames {
    ARRAY(struct frame) all;
    struct map modules; // id -> its file's name in `names`
    struct interner names;
};

void frames_deinit(struct frames *frames);

// `stack` is 64-bit addresses. Call these in this order.
void frames_want(struct frames *frames, struct cursor stack);
struct error *frames_name(struct frames *frames, struct work *work);
const struct frame *frames_find(const struct frames *frames, uint64_t address);

// Whether .NET leaves it out of an exception's trace, as far as its name tells.
bool frame_is_hidden(const struct frame *frame);

// {threadId, threadName, frames}.
void frames_put_stack(const struct frames *frames, uint64_t thread, const char *name, struct cursor stack,
                      bool with_parameters, struct json *json);
