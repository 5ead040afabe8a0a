#include "base/messenger.h"

void messenger_say(const struct messenger *messenger, enum message_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    if (messenger->deliver)
        messenger->deliver(messenger->context, kind, text);
}
