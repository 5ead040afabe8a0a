// Schedules and orders: what agents are asked to record.
#pragma once
#include "fleet/hub/state.h"

// Gives the orders of sampled schedules that are due, and fails those that no agent has seen through. It works within
// the caller's transaction.
void schedules_advance(struct hub *hub);
