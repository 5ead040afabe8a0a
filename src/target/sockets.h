// Finds the socket that each runtime makes in its own TMPDIR: dotnet-diagnostic-PID-KEY-socket.
//
// The name is only a hint, since pids repeat between containers and sockets outlive their processes. The kernel's word
// on who listens decides.
#pragma once
#include "target/endpoint.h"
#include "target/process.h"

// Tries the usual name alone, which is cheap enough to ask of every process.
bool sockets_guess(const struct process *process, struct endpoint *out);

// The same, but only for .NET Core 3, which knows no diagnostic ports and so has to be found once it runs.
bool sockets_guess_portless(struct process *process, struct endpoint *out);

// Tries everything. An error says why there is no way in, as a clause about the process: "it is not a .NET process".
struct error *sockets_find(struct process *process, struct endpoint *out);

// Calls back for each runtime that listens in our own TMPDIR from outside our pid namespace, as in a sidecar that
// shares only /tmp. The callback takes over `endpoint`.
void sockets_each_foreign(void (*found)(void *context, pid_t inner_pid, struct endpoint endpoint), void *context);

// Whether our own TMPDIR holds a socket with this pid on which nobody listens.
bool sockets_has_stale(pid_t pid);
