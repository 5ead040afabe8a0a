// The helper's process, from our side.
#pragma once
#include <sys/types.h>

#include "inspect/dac/install.h"
#include "inspect/dac/protocol.h"

struct helper {
    pid_t pid; // 0 once it has been stopped
    int socket, output;
    struct helper_exchange *exchange;
};

// Starts it, under the loader of the library's C library. It speaks first. Call helper_deinit either way.
struct error *helper_init(struct helper *helper, const struct install *install, uint64_t runtime_base);
void helper_deinit(struct helper *helper);

// Ends it if it has not ended, and says how it did: "ended with code 1". The caller frees that.
char *helper_stop(struct helper *helper);
