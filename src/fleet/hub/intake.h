// From an upload that has all its bytes to a profile: a worker examines it, the store takes it, and the index gets it.
//
// The index comes last, so a profile always has its recording. An upload's object keeps its name through a crash, so
// the next try writes over the last, and what is given up is discarded by that name.
#pragma once
#include "fleet/hub/api.h"

#define UPLOAD_FOLDER "uploads"

// With a part in hand on each connection, the hub still keeps within its memory.
enum { UPLOAD_PART_BYTES = 256 * 1024 };

// Where an upload's bytes gather. The caller frees it.
char *upload_path(const struct hub *hub, const char *id);

// Removes an upload and its bytes, within the caller's transaction.
void upload_remove(struct hub *hub, const char *id);

bool intake_is_busy(const struct hub *hub, const char *id);

// Begins the intake unless it is under way. At its end, or after a while, it finishes `call` with what `answer`
// returns, or with 503 for a failure that may pass.
void intake_await(struct call *call, const char *id, int (*answer)(struct call *call));

void intake_abandon_all(struct hub *hub);
