// The whole terminal, for a live screen: its second page, and keys as they are pressed.
//
// It is given back as it was when this is destroyed, at Ctrl+Z and at a crash. Signals that ask us to stop are the
// caller's to catch.
#pragma once
#include "base/loop.h"
#include "base/messenger.h"
#include "render/live/screen.h"

enum { KEY_UP = 0x100, KEY_DOWN, KEY_PAGE_UP, KEY_PAGE_DOWN };

struct terminal_listener {
    void *context;
    void (*draw)(void *context, struct screen *screen);
    void (*key)(void *context, int key); // a letter in lower case, or KEY_; a redraw follows. A hang-up is 'q'
};

// Whether standard input and output are a capable terminal that we have in the foreground.
bool terminal_is_available(void);

struct terminal;
struct terminal *terminal_create(struct loop *loop, const struct terminal_listener *listener);

// Prints the messages, which would otherwise vanish with the screen.
void terminal_destroy(struct terminal *terminal);

// Has the listener draw a frame, from the loop. A change of size does so too.
void terminal_redraw(struct terminal *terminal);

// Keeps a message. The latest is shown at the bottom of the screen for a while, over what the listener has drawn there.
void terminal_tell(struct terminal *terminal, enum message_kind kind, const char *text);
