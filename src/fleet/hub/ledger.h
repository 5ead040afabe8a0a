// Enters an examined upload in the index, as a profile, and compares it with those before it.
#pragma once
#include "base/json_tree.h"
#include "fleet/hub/state.h"

// `examination` is as fleet/hub/examine.h says, and the recording is in the store. It works within the caller's
// transaction. If a profile has that SHA-256 already, the upload becomes that one.
void ledger_add(struct hub *hub, const char *upload, const struct json_node *examination);
