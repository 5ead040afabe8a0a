// Who is calling, by a token or by the cookie of a session, and whether they may.
#pragma once
#include "fleet/hub/api.h"
#include "net/crypto.h"

// Fills in the caller. Returns 0, or the status with which the call is refused.
int access_check(struct call *call);

// All that is stored of a token or a cookie. They are random and long, so one round of SHA-256 is enough. A token's pin
// is no part of it.
struct digest_text access_hash(const char *secret);
