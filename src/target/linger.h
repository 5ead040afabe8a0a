// Keeps a connection open after we have lost interest in it, and beyond our own end, where hanging up would do harm.
//
// Each leaves a copy of the connection with a process that does nothing else.
#pragma once
#include <stdbool.h>

// Until the runtime answers or ends. .NET Core 3.1 crashes if it finds the connection closed when it comes to start a
// session on it, as a frozen or busy runtime would after a timeout or Ctrl+C.
void linger_until_answered(int connection);

// Reads a stream to its end, for some seconds at most. channel_see_out says why.
void linger_until_ended(int stream);

// Reads once from a non-blocking stream, and keeps nothing. False at its end.
bool linger_discard(int stream);
