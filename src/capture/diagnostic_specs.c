// The grammar is in the comment that opens DiagnosticSourceEventSource.cs, in dotnet/runtime.
#include "capture/diagnostic_specs.h"

// A leading `-` turns off the properties that would otherwise be copied unasked, the connection among them.
#define COMMAND_FIELDS                                                                                    \
    ";Command.CommandText;Command.CommandType;Command.Connection.Database;Command.Connection.DataSource;" \
    "ConnectionId\n"
#define SQL_CLIENT(assembly)                                                                                 \
    "SqlClientDiagnosticListener/" assembly ".WriteCommandBefore@Activity1Start:-OperationId" COMMAND_FIELDS \
    "SqlClientDiagnosticListener/" assembly ".WriteCommandAfter@Activity1Stop:-OperationId\n"                \
    "SqlClientDiagnosticListener/" assembly ".WriteCommandError@Activity1Stop:-OperationId;Exception.Message\n"
#define ENTITY_FRAMEWORK(event) "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command." event

// Without `-Record`, each activity would be marked as sampled, and the app's own tracing would export them all.
#define ACTIVITIES(source, fields) "[AS]" source "-Record:-" fields "\n"
#define SPAN_FIELDS "DisplayName;Duration;Status;TraceId;SpanId"
#define DRIVER(source) ACTIVITIES(source "/", SPAN_FIELDS ";Tags.*Enumerate")

#define ASP_NET(event) "Microsoft.AspNetCore/Microsoft.AspNetCore." event

// clang-format off
#define DATABASE_SPECS \
    "FilterAndPayloadSpecs=\"" \
    SQL_CLIENT("System.Data.SqlClient") \
    SQL_CLIENT("Microsoft.Data.SqlClient") \
    ENTITY_FRAMEWORK("CommandExecuting@Activity2Start") ":-CommandId" COMMAND_FIELDS \
    ENTITY_FRAMEWORK("CommandExecuted@Activity2Stop") ":-CommandId\n" \
    ENTITY_FRAMEWORK("CommandCanceled@Activity2Stop") ":-CommandId\n" \
    ENTITY_FRAMEWORK("CommandError@Activity2Stop") ":-CommandId;Exception.Message\n" \
    DRIVER("Npgsql") \
    DRIVER("MySqlConnector") \
    DRIVER("connector-net") \
    DRIVER("Oracle.ManagedDataAccess.Core") \
    ASP_NET("Routing.EndpointMatched") ":-Values=Request.RouteValues.*Enumerate;Query=Request.QueryString.Value\n" \
    ASP_NET("Hosting.EndRequest") ":-httpContext.Response.StatusCode\n" \
    ACTIVITIES("Microsoft.AspNetCore/Start", "TraceId")

const char database_specs[] = DATABASE_SPECS "\"";

const char request_specs[] =
    DATABASE_SPECS
    "HttpHandlerDiagnosticListener/System.Net.Http.HttpRequestOut.Start:-Request.Method\n"
    ACTIVITIES("*/", SPAN_FIELDS)
    "\"";
// clang-format on
