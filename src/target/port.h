// A diagnostic port: a socket of ours to which runtimes connect, when DOTNET_DiagnosticPorts names it.
//
// A runtime waits, before its first instruction, until the port resumes it, and its children inherit the variable. So
// a port resumes every runtime that its owner does not want.
#pragma once
#include "target/channel.h"

// Listens at `path`, in place of a stale socket if need be.
struct error *port_listen(const char *path, int *out_listener);

// Tells of a new runtime; `pid` is 0 if it is outside our pid namespace. Whoever returns true has to resume it, and may
// use `channel` for as long as the port lives. Must not destroy the port.
typedef bool port_callback(void *context, struct channel *channel, pid_t pid);

struct port;

// Takes over `listener`. Without a callback, nobody is wanted.
struct port *port_create(struct loop *loop, int listener, port_callback *wants, void *context);
void port_destroy(struct port *port);

// Gives back a runtime that was wanted. The port resumes it, and destroys `channel` once it has ended.
void port_release(struct port *port, const struct channel *channel);

// Destroys the channel of a runtime that has ended. If it has not, it arrives again as a new one.
void port_forget(struct port *port, struct channel *channel);
