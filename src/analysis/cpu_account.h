// What a report of CPU time says beside its methods: on what kind of work it went, and how far to trust it.
#pragma once
#include "analysis/thread_time.h"

// Adds the table `categories`: your code, framework, GC, JIT, other native code and kernel.
void cpu_account_add_categories(const struct profile *profile, struct report *report);

// Adds the field `source`, and the warnings for that source's bias.
void cpu_account_add_source(const struct stack_view *view, enum cpu_source source, struct report *report);
