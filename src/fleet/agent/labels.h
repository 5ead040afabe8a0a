// Labels: what a process is, in words that outlast its pid.
#pragma once
#include "net/fields.h"
#include "target/process.h"

// With those of a process, that many stay within the hub's limit and Pyroscope's.
enum { MAX_GIVEN_LABELS = 16 };

// Adds one `KEY=VALUE`.
struct error *labels_add_given(struct fields *labels, const char *text);

// The agent's own: `given`, and this machine's name as `node` unless that is among them.
void labels_of_agent(const struct fields *given, struct fields *out);

// `given` comes first, then the process's OTEL_* variables and HOSTNAME, then its app's name and this machine's.
void labels_of_process(const struct fields *given, const struct process *process, struct fields *out);

bool labels_include(const struct fields *labels, const struct fields *wanted);

// KEY=VALUE,KEY=VALUE
void labels_put(struct buffer *out, const struct fields *labels);
