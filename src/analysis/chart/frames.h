// The framework's frames by which several rules know what a thread is doing. All are for chart_mark.
#pragma once
#include "analysis/chart/blame.h"
#include "analysis/chart/hidden_waits.h"

#define FRAMES_OF_POOL                                                                                         \
    NAMES("System.Threading.ThreadPoolWorkQueue.Dispatch", "System.Threading.PortableThreadPool.WorkerThread", \
          "System.Threading._ThreadPoolWaitCallback")

#define FRAMES_OF_LOCKS                                                                                \
    NAMES("System.Threading.Monitor.Enter", "System.Threading.Monitor.ReliableEnter",                  \
          "System.Threading.Monitor.TryEnter", "System.Threading.Lock.", "System.Threading.SpinLock.", \
          "System.Threading.ReaderWriterLock", FRAME_OF_HIDDEN_WAIT)

#define FRAMES_OF_TASK_WAITS                                                                              \
    NAMES("System.Threading.Tasks.Task.InternalWait", "System.Threading.Tasks.Task.SpinThenBlockingWait", \
          "System.Threading.Tasks.Task.Wait")

// A thread that has called one of these waits for work, or for the end.
#define FRAMES_OF_IDLING                                                                                        \
    NAMES("System.Collections.Concurrent.BlockingCollection", "Microsoft.Extensions.Hosting.",                  \
          "Microsoft.AspNetCore.Builder.WebApplication.Run", "Microsoft.AspNetCore.Hosting.WebHostExtensions",  \
          "System.Console.Read", "System.IO.StdInReader", "System.IO.SyncTextReader", "System.ConsolePal.Read", \
          "System.ConsolePal.UnixConsoleStream.Read", "System.Net.Sockets.Socket.Accept",                       \
          "System.Net.Sockets.TcpListener.Accept", "System.Net.HttpListener.GetContext")

// CPU time that is not the app's own work: the runtime's, ours, and what no sample has seen.
#define FRAMES_OF_RUNTIME                                                                                          \
    NAMES("[GC]", "[JIT]", "[libclrjit.so]", "[thread .NET EventPipe]", "System.Diagnostics.Tracing.CounterGroup", \
          "[not sampled]")

static inline bool clue_waits_in_users_code(const struct chart *chart, const struct clue *clue)
{
    return clue->is_waiting && chart->sites[clue->stack];
}
