// Keeps secrets out of a recording.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

// Some database drivers tag their activities with the connection string, and DiagnosticSource gives all tags or none,
// as one text: `[key, value],[key, value]`. Returns `payload`, or a copy in `scratch` in which such values are empty.
struct cursor redact_connection_string(struct cursor payload, struct buffer *scratch);
