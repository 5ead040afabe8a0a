// Tells a webhook of each marked profile, in order. A notice is written with its profile and removed once it has been
// taken, so none is lost. It is repeated only if the answer was, and then under the same Idempotency-Key.
#pragma once
#include "fleet/hub/state.h"

struct webhook *webhook_create(struct hub *hub);
void webhook_destroy(struct webhook *webhook);
