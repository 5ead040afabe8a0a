// How a long task tells its user something on the way, without printing it. A zeroed messenger tells nobody.
#pragma once
#include "base/memory.h"

enum message_kind { MESSAGE_NOTE, MESSAGE_WARNING };

struct messenger {
    void (*deliver)(void *context, enum message_kind kind, const char *text);
    void *context;
};

void messenger_say(const struct messenger *messenger, enum message_kind kind, const char *format, ...) PRINTF(3, 4);
