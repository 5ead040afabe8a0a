#include "decode/waits.h"

#include "base/text.h"
#include "model/own_samples.h"

struct pattern {
    const char *type;
    const char *name; // a part of it: the names of stubs and overloads vary between runtimes
};

// The runtime's stack walk does not show its own native code, and the JIT inlines the last step into it. So these are
// the last managed frames before a wait, on any of .NET Core 3.1 to .NET 10.
static const struct pattern waits[] = {
    {"System.Threading.Thread", "Sleep"},
    {"System.Threading.Thread", "Join"},
    {"System.Threading.Thread", "Yield"},
    {"System.Threading.Monitor", "Wait"},
    {"System.Threading.Monitor", "Enter"},
    {"System.Threading.WaitHandle", "Wait"},
    {"System.Threading.ManualResetEventSlim", "Wait"},
    {"System.Threading.SemaphoreSlim", "WaitUntilCountOrTimeout"},
    {"System.Threading.SemaphoreSlim", "WaitCore"},
    {"System.Threading.CountdownEvent", "Wait"},
    {"System.Threading.Barrier", "Wait"},
    {"System.Threading.Lock", "EnterSlow"},
    {"System.Threading.ReaderWriterLockSlim", "WaitOnEvent"},
    {"System.Threading.Tasks.Task", "InternalWait"},
    {"System.Threading.Tasks.Task", "SpinThenBlockingWait"},
    {"System.Threading.Tasks.Task", "WaitAllBlockingCore"},
    {"System.Threading.Tasks.Task", "WaitAnyCore"},
    {"System.Threading.PortableThreadPool+WorkerThread", "WorkerThreadStart"},
    {"System.Threading.LowLevelLifoSemaphore", "Wait"},
    {"System.Threading.LowLevelMonitor", "Wait"},
    {"System.Threading.LowLevelMonitor", "Acquire"},
    {"System.Threading.LowLevelLock", "WaitAndAcquire"},
    {"System.Threading.LowLevelSpinWaiter", "Wait"},
    {"System.Threading.SpinWait", "SpinOnce"},
    {"System.Threading.PortableThreadPool+GateThread", "GateThreadStart"},
    {"System.Threading.PortableThreadPool+IOCompletionPoller", "Poll"},
    {"System.Threading.PortableThreadPool+WaitThread", "WaitThreadStart"},
    {"System.Threading.TimerQueue", "TimerThread"},
    {"System.Threading.WaitSubsystem.ThreadWaitInfo", "Wait"}, // Native AOT's, as is the next
    {"", "ProcessFinalizers"},
    {"System.GC", "WaitFor"},
    {"System.Net.Sockets.SocketAsyncEngine", "EventLoop"},
    {"System.IO.FileSystemWatcher+RunningInstance", "TryReadEvent"},
    {"System.IO.StdInReader", "Read"},
    {"System.ConsolePal", "Read"},
    {"System.ConsolePal+UnixConsoleStream", "Read"},
    {"System.ConsolePal+WindowsConsoleStream", "Read"},
    {"Interop+Sys", "Wait"},
    {"Interop+Sys", "Poll"},
    {"Interop+Sys", "Select"},
    {"Interop+Sys", "ReadStdin"},
    {"Interop+Sys", "GetHost"},
    {"Interop+Sys", "LowLevelMonitor_Acquire"},
    {"Interop+Kernel32", "Wait"},
    {"Interop+Kernel32", "Sleep"},
    {"Interop+Kernel32", "GetQueuedCompletionStatus"},
    {"Interop+Kernel32", "ReadConsole"},
};

static const struct pattern safe_points[] = {
    {"System.Threading.Thread", "PollGC"},
};

static bool matches(struct method method, const struct pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(method.type, patterns[i].type) && strstr(method.name, patterns[i].name))
            return true;
    return false;
}

bool method_is_wait(struct method method)
{
    // read() on a terminal, a pipe or an inotify descriptor. Files are read with pread().
    bool is_read = text_equal(method.type, "Interop+Sys") &&
                   (text_equal(method.name, "Read") || text_starts_with(method.name, "<Read>") ||
                    text_starts_with(method.name, "Read_"));
    return is_read || matches(method, waits, COUNT_OF(waits));
}

bool method_is_stub(struct method method)
{
    return method.kind == METHOD_UNNAMED || method_is_label(method, OWN_FRAME_STUB) ||
           text_starts_with(method.name, "IL_STUB_");
}

bool method_is_safe_point(struct method method)
{
    return matches(method, safe_points, COUNT_OF(safe_points));
}
