#include "model/known_counters.h"

#include "base/text.h"

#define KESTREL_COUNTERS "Microsoft-AspNetCore-Server-Kestrel"
#define KESTREL_METER "Microsoft.AspNetCore.Server.Kestrel"
#define HTTP_COUNTERS "System.Net.Http"
#define SOCKET_COUNTERS "System.Net.Sockets"

const struct known_counter known_counters[] = {
    {RUNTIME_COUNTERS, "cpu-usage", "%", 3, "CPU use, as a share of all the cores that the process may use"},
    {RUNTIME_COUNTERS, "working-set", "MB", 3, "resident memory"},
    {RUNTIME_COUNTERS, "gc-heap-size", "MB", 3, "what the GC's heap holds, garbage included"},
    {RUNTIME_COUNTERS, "gc-committed", "MB", 6, "memory that the GC had committed at its last collection"},
    {RUNTIME_COUNTERS, "gc-fragmentation", "%", 5, "free space between objects, at the last collection"},
    {RUNTIME_COUNTERS, "gen-0-gc-count", "", 3, "collections of generation 0"},
    {RUNTIME_COUNTERS, "gen-1-gc-count", "", 3, "collections of generation 1"},
    {RUNTIME_COUNTERS, "gen-2-gc-count", "", 3, "collections of generation 2"},
    {RUNTIME_COUNTERS, "gen-0-gc-budget", "MB", 8, "how much may be allocated before the next collection"},
    {RUNTIME_COUNTERS, "gen-0-size", "B", 3, "generation 0 after the last collection"},
    {RUNTIME_COUNTERS, "gen-1-size", "B", 3, "generation 1 after the last collection"},
    {RUNTIME_COUNTERS, "gen-2-size", "B", 3, "generation 2 after the last collection"},
    {RUNTIME_COUNTERS, "loh-size", "B", 3, "large objects after the last collection"},
    {RUNTIME_COUNTERS, "poh-size", "B", 5, "pinned objects after the last collection"},
    {RUNTIME_COUNTERS, "alloc-rate", "B", 3, "bytes allocated"},
    {RUNTIME_COUNTERS, "time-in-gc", "%", 3, "the last collection's share of the time since the one before"},
    {RUNTIME_COUNTERS, "total-pause-time-by-gc", "ms", 8, "time for which the GC paused the process"},
    {RUNTIME_COUNTERS, "threadpool-thread-count", "", 3, "threads of the pool"},
    {RUNTIME_COUNTERS, "threadpool-queue-length", "", 3, "work items that wait for a thread"},
    {RUNTIME_COUNTERS, "threadpool-completed-items-count", "", 3, "work items finished"},
    {RUNTIME_COUNTERS, "monitor-lock-contention-count", "", 3, "times that a lock had to be waited for"},
    {RUNTIME_COUNTERS, "exception-count", "", 3, "exceptions thrown"},
    {RUNTIME_COUNTERS, "active-timer-count", "", 3, "timers that are set"},
    {RUNTIME_COUNTERS, "assembly-count", "", 3, "assemblies loaded"},
    {RUNTIME_COUNTERS, "il-bytes-jitted", "B", 5, "IL compiled so far"},
    {RUNTIME_COUNTERS, "methods-jitted-count", "", 5, "methods compiled so far"},
    {RUNTIME_COUNTERS, "time-in-jit", "ms", 6, "time spent compiling"},
    {RUNTIME_COUNTERS, "dotnet.process.cpu.time", "s", 9, "CPU time, by mode"},
    {RUNTIME_COUNTERS, "dotnet.process.cpu.count", "{cpu}", 9, "cores that the process may use"},
    {RUNTIME_COUNTERS, "dotnet.process.memory.working_set", "By", 9, "resident memory"},
    {RUNTIME_COUNTERS, "dotnet.gc.collections", "{collection}", 9, "collections, by generation"},
    {RUNTIME_COUNTERS, "dotnet.gc.heap.total_allocated", "By", 9, "bytes allocated"},
    {RUNTIME_COUNTERS, "dotnet.gc.last_collection.memory.committed_size", "By", 9,
     "memory that the GC had committed at its last collection"},
    {RUNTIME_COUNTERS, "dotnet.gc.last_collection.heap.size", "By", 9, "each generation after the last collection"},
    {RUNTIME_COUNTERS, "dotnet.gc.last_collection.heap.fragmentation.size", "By", 9, "free space in each generation"},
    {RUNTIME_COUNTERS, "dotnet.gc.pause.time", "s", 9, "time for which the GC paused the process"},
    {RUNTIME_COUNTERS, "dotnet.jit.compiled_il.size", "By", 9, "IL compiled"},
    {RUNTIME_COUNTERS, "dotnet.jit.compiled_methods", "{method}", 9, "methods compiled"},
    {RUNTIME_COUNTERS, "dotnet.jit.compilation.time", "s", 9, "time spent compiling"},
    {RUNTIME_COUNTERS, "dotnet.thread_pool.thread.count", "{thread}", 9, "threads of the pool"},
    {RUNTIME_COUNTERS, "dotnet.thread_pool.queue.length", "{work_item}", 9, "work items that wait for a thread"},
    {RUNTIME_COUNTERS, "dotnet.thread_pool.work_item.count", "{work_item}", 9, "work items finished"},
    {RUNTIME_COUNTERS, "dotnet.monitor.lock_contentions", "{contention}", 9, "times that a lock had to be waited for"},
    {RUNTIME_COUNTERS, "dotnet.timer.count", "{timer}", 9, "timers that are set"},
    {RUNTIME_COUNTERS, "dotnet.assembly.count", "{assembly}", 9, "assemblies loaded"},
    {RUNTIME_COUNTERS, "dotnet.exceptions", "{exception}", 9, "exceptions thrown, by type"},

    {HOSTING_COUNTERS, "requests-per-second", "", 3, "requests begun"},
    {HOSTING_COUNTERS, "current-requests", "", 3, "requests in progress"},
    {HOSTING_COUNTERS, "total-requests", "", 3, "requests so far"},
    {HOSTING_COUNTERS, "failed-requests", "", 3, "requests that have failed so far"},
    {HOSTING_COUNTERS, "http.server.request.duration", "s", 8, "how long requests took, by route and status"},
    {HOSTING_COUNTERS, "http.server.active_requests", "{request}", 8, "requests in progress"},

    {KESTREL_COUNTERS, "connections-per-second", "", 5, "connections accepted"},
    {KESTREL_COUNTERS, "current-connections", "", 5, "open connections"},
    {KESTREL_COUNTERS, "total-connections", "", 5, "connections so far"},
    {KESTREL_COUNTERS, "connection-queue-length", "", 5, "connections that wait to be served"},
    {KESTREL_COUNTERS, "request-queue-length", "", 5, "HTTP/2 and HTTP/3 requests that wait to be served"},
    {KESTREL_COUNTERS, "tls-handshakes-per-second", "", 5, "TLS handshakes begun"},
    {KESTREL_COUNTERS, "failed-tls-handshakes", "", 5, "TLS handshakes that have failed so far"},

    {KESTREL_METER, "kestrel.active_connections", "{connection}", 8, "open connections"},
    {KESTREL_METER, "kestrel.connection.duration", "s", 8, "how long connections lasted"},
    {KESTREL_METER, "kestrel.queued_connections", "{connection}", 8, "connections that wait to be served"},
    {KESTREL_METER, "kestrel.queued_requests", "{request}", 8, "HTTP/2 and HTTP/3 requests that wait to be served"},
    {KESTREL_METER, "kestrel.rejected_connections", "{connection}", 8, "connections refused because of a limit"},
    {KESTREL_METER, "kestrel.tls_handshake.duration", "s", 8, "how long TLS handshakes took"},

    {HTTP_COUNTERS, "requests-started", "", 5, "outgoing requests so far"},
    {HTTP_COUNTERS, "requests-started-rate", "", 5, "outgoing requests begun"},
    {HTTP_COUNTERS, "requests-failed", "", 5, "outgoing requests that have failed so far"},
    {HTTP_COUNTERS, "requests-failed-rate", "", 5, "outgoing requests that failed"},
    {HTTP_COUNTERS, "current-requests", "", 5, "outgoing requests in progress"},
    {HTTP_COUNTERS, "http11-connections-current-total", "", 5, "open HTTP/1.1 connections"},
    {HTTP_COUNTERS, "http20-connections-current-total", "", 5, "open HTTP/2 connections"},
    {HTTP_COUNTERS, "http11-requests-queue-duration", "ms", 5, "how long HTTP/1.1 requests waited for a connection"},
    {HTTP_COUNTERS, "http.client.request.duration", "s", 8, "how long outgoing requests took"},
    {HTTP_COUNTERS, "http.client.active_requests", "{request}", 8, "outgoing requests in progress"},
    {HTTP_COUNTERS, "http.client.open_connections", "{connection}", 8, "open connections, active and idle"},
    {HTTP_COUNTERS, "http.client.request.time_in_queue", "s", 8, "how long requests waited for a connection"},

    {SOCKET_COUNTERS, "outgoing-connections-established", "", 5, "connections made so far"},
    {SOCKET_COUNTERS, "incoming-connections-established", "", 5, "connections accepted so far"},
    {SOCKET_COUNTERS, "bytes-received", "", 5, "bytes received so far"},
    {SOCKET_COUNTERS, "bytes-sent", "", 5, "bytes sent so far"},

    {0},
};

const struct known_counter *known_counter_find(const char *provider, const char *name)
{
    for (const struct known_counter *counter = known_counters; counter->name; counter++)
        if ((!provider || text_same(counter->provider, provider)) && (!name || text_same(counter->name, name)))
            return counter;
    return NULL;
}

bool known_counter_is_instrument(const struct known_counter *counter)
{
    return strchr(counter->name, '.');
}
