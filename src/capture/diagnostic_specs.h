// What the profiles ask of DiagnosticSource, which turns the app's diagnostic listeners and activities into events.
// decode/operation_events.c reads the result.
#pragma once

// The arguments for its provider. The second begins with all of the first.
extern const char database_specs[], request_specs[];
