// An error in words, for someone who is not at this terminal.
#pragma once
#include "base/error.h"

// The whole chain and its next step, on one line. The caller frees it.
char *explain(const struct error *err);
