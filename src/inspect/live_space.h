// The memory of a live process. Whatever is read once is kept, so that what was read while the process stood still can
// be read again after it has moved on.
#pragma once
#include "inspect/space.h"
#include "target/process.h"

// Borrows `process`. Has its mapped files, and no threads. Fails with EPERM if its memory may not be read.
struct error *live_space_open(const struct process *process, struct space **out);

// Forgets all that was kept.
void live_space_forget(struct space *space);

// The process runs again: what has been read so far stays as it is. Each further call has the rest read anew.
void live_space_resume(struct space *space);

// Sets memory aside for live_space_keep and touches it, so that no pause has to. False if there is not that much.
bool live_space_reserve(struct space *space, size_t size);
size_t live_space_reserved(const struct space *space);

// Copies a range into the reserve. Ranges come by address. Each takes up to a page more than its size at either end.
void live_space_keep(struct space *space, uint64_t start, uint64_t end);

// Keeps what is in use of the stack that `pointer` is the top of.
void live_space_keep_stack(struct space *space, uint64_t pointer);

// The error for a refusal by the kernel, with what to do instead.
struct error *live_space_refusal(const struct process *process);
