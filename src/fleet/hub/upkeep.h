// What a serving hub does by itself: retention, the rounds of sampled schedules, and forgetting what has expired.
//
// It looks at the index each second, and so also sees what commands on the folder have done.
#pragma once
#include "fleet/hub/state.h"

struct upkeep *upkeep_create(struct hub *hub);
void upkeep_destroy(struct upkeep *upkeep);
