// The text of `stack report`.
#pragma once
#include "base/buffer.h"
#include "model/thread_stacks.h"

// As dotnet-stack prints it: each managed thread in the order of ids, with its frames from the leaf.
void render_each_thread(const struct thread_groups *groups, struct buffer *out);

// Each stack once, below the threads that have it.
void render_thread_groups(const struct thread_groups *groups, struct buffer *out);
