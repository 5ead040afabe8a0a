// Carries commands to one runtime, and brings its replies back, without ever waiting.
//
// Each command uses up a connection, which we either make (to an endpoint) or are given (by a port). A runtime serves
// one command at a time, so they queue here, and a deadline counts from the moment that its command's turn has come.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/loop.h"
#include "target/endpoint.h"

struct channel;

// Takes over `endpoint`. With ENDPOINT_NONE, commands wait for channel_offer.
struct channel *channel_create(struct loop *loop, struct endpoint endpoint);
void channel_destroy(struct channel *channel);

struct reply {
    struct cursor payload;
    int connection; // for a command that goes on to stream: take it with file_steal
};

// Takes over `err`, whose errnum is ETIMEDOUT if the deadline passed. May destroy the channel.
typedef void reply_callback(void *context, struct error *err, struct reply *reply);

// Copies `message`. The callback, which may be NULL, comes later from the loop. A timeout of 0 is none.
void channel_call(struct channel *channel, const struct buffer *message, int64_t timeout_ns, reply_callback *callback,
                  void *context);

// Waits its turn as a call does, but sends nothing: the reply has only a connection, for the caller's own command.
void channel_borrow(struct channel *channel, int64_t timeout_ns, reply_callback *callback, void *context);

// Drops every call that was made with `context`. None of them calls back.
void channel_cancel(struct channel *channel, const void *context);

// Takes over `stream`, which may be -1, and closes it once the call that was made with `context` is over. That call is
// the stop of its session, and has no callback.
//
// A runtime whose stream breaks while it stops the session ends it twice. A session's id is its address, which the
// next one usually gets, so the second time ends somebody else's: before its answer, or as if it were complete.
void channel_see_out(struct channel *channel, const void *context, int stream);

// Takes over a connection that the runtime has made.
void channel_offer(struct channel *channel, int connection);

// Whether the runtime has hung up on the connection that it offered, as it does when it ends.
bool channel_is_abandoned(const struct channel *channel);

// Whether a connection of the runtime's waits here, as it does again soon after each command.
bool channel_is_offered(const struct channel *channel);

// Whether any call is unanswered.
bool channel_is_busy(const struct channel *channel);

// ENDPOINT_NONE for a runtime that connects to us.
const struct endpoint *channel_endpoint(const struct channel *channel);
