// The memory figures that our own recordings carry.
#pragma once
#include "model/event.h"
#include "model/memory_use.h"

// Of an EVENT_MEMORY.
struct memory_use memory_use_decode(const struct event *event);
