#include "monitor/api/routes.h"

// clang-format off
#define PARAMETERS(...) .parameters = (const struct api_parameter[]){__VA_ARGS__, {0}}
#define BODY(type, ...) .body = (type), .members = (const struct api_member[]){__VA_ARGS__, {0}}
#define ON_PROCESS (ROUTE_ROSTER | ROUTE_PROCESS)
#define CAPTURE(kind) serve_capture, ON_PROCESS | ROUTE_CAPTURE, .order = (kind)
#define PAGE_FORMAT {"format", "json|html", "In place of the Accept header.", "Format"}

const struct api_route monitor_routes[] = {
    {"GET", "/processes", "The processes that can be reached.", serve_processes, ROUTE_ROSTER, "[ProcessIdentifier]"},
    {"GET", "/process", "What a process is.", serve_process, ON_PROCESS, "ProcessInfo"},
    {"GET", "/env", "A process's environment variables.", serve_environment, ON_PROCESS, "{string}"},
    {"GET", "/info", "The monitor's version, mode and capabilities.", serve_info, 0, "MonitorInfo"},
    {"GET", "/metrics", "The counters of every process that DefaultProcess matches, for Prometheus.", serve_metrics,
     ROUTE_PUBLIC},
    {"GET", "/dump", "A dump of a process's memory.", CAPTURE(ORDER_DUMP),
     PARAMETERS({"type", "Mini|WithHeap|Triage|Full", "What it holds; WithHeap by default.", "Type"})},
    {"GET", "/gcdump", "A snapshot of a process's heap.", CAPTURE(ORDER_GCDUMP)},
    {"GET", "/trace", "A trace, by profile.", CAPTURE(ORDER_TRACE),
     PARAMETERS({"profile", "string",
                 "Cpu, Http, Logs, Metrics, GcCollect or any of `clrlens trace list-profiles`, separated by commas.",
                 "Profile"})},
    {"POST", "/trace", "A trace of the given providers.", CAPTURE(ORDER_TRACE),
     BODY("TraceRequest", {"providers", "Providers"}, {"profile", "Profile"}, {"requestRundown", "RequestRundown"},
          {"bufferSizeInMB", "BufferSizeMegabytes"})},
    {"GET", "/logs", "What a process logs, as it does.", CAPTURE(ORDER_LOGS),
     PARAMETERS({"level", "LogLevel", "For every category, in place of the app's own filters.", "DefaultLevel"})},
    {"POST", "/logs", "What a process logs in the given categories.", CAPTURE(ORDER_LOGS),
     BODY("LogsRequest", {"logLevel", "DefaultLevel"}, {"filterSpecs", "FilterSpecs"},
          {"useAppFilters", "UseAppFilters"})},
    {"GET", "/livemetrics", "Each reading of the counters that Metrics names.", CAPTURE(ORDER_LIVE_METRICS)},
    {"POST", "/livemetrics", "Each reading of the given counters.", CAPTURE(ORDER_LIVE_METRICS),
     BODY("MetricsRequest", {"includeDefaultProviders", "IncludeDefaultProviders"}, {"providers", "Providers"},
          {"meters", "Meters"})},
    {"GET", "/stacks", "The stack of every managed thread.", CAPTURE(ORDER_STACKS)},
    {"GET", "/exceptions", "The latest exceptions.", CAPTURE(ORDER_EXCEPTIONS)},
    {"POST", "/exceptions", "The latest exceptions that pass the given filters.", CAPTURE(ORDER_EXCEPTIONS),
     BODY("ExceptionsRequest", {"include", "Filters:Include"}, {"exclude", "Filters:Exclude"})},
    {"GET", "/doctor", "What is wrong with a process, as `clrlens doctor` tells it.", CAPTURE(ORDER_DOCTOR),
     PARAMETERS(PAGE_FORMAT)},
    {"GET", "/report", "A view of `clrlens report` on a recording that is made now.", CAPTURE(ORDER_REPORT),
     PARAMETERS(PAGE_FORMAT,
                {"view", "overview|cpu|wall|gc|alloc|contention|waits|exceptions|requests|database|jit|threadpool|heap",
                 "The overview by default.", "View"})},
    {"POST", "/parameters", "Not supported: it would load code into the app.", serve_parameters},
    {"GET", "/collectionrules", "The state of each rule that applies to a process.", serve_rules, ON_PROCESS,
     "{RuleState}"},
    {"GET", "/collectionrules/{name}", "The state and the counts of one rule.", serve_rule, ON_PROCESS, "RuleDetail"},
    {"GET", "/operations", "The captures that are under way, and the last 100 that have ended.", serve_operations, 0,
     "[OperationSummary]",
     PARAMETERS({"pid", "integer", "Only those of this process."}, {"uid", "uuid", "Only those of this runtime."},
                {"name", "string", "Only those of processes with this name."},
                {"tags", "string", "Only those with all of these, separated by commas."})},
    {"GET", "/operations/{id}", "One capture. The status is 201 once it has succeeded.", serve_operation, 0,
     "OperationStatus"},
    {"DELETE", "/operations/{id}", "Cancels a capture, or stops it with 202.", serve_operation_end,
     PARAMETERS({"stop", "boolean", "End it early, and keep what it has."})},
    {"GET", "/openapi.json", "This document.", serve_openapi, 0, "object"},
    {"GET", "/", "This document, where dotnet-monitor has its own.", serve_openapi, 0, "object"},
    {0},
};
// clang-format on
