// Keeps a connection open after we have lost interest in its answer, and beyond our own end.
//
// .NET Core 3.1 crashes if it finds the connection closed when it comes to start a session on it, as a frozen or busy
// runtime would after a timeout or Ctrl+C.
#pragma once

// Leaves a copy of `connection` with a process that does nothing but wait for the runtime to answer or to end.
void linger_until_answered(int connection);
