// Makes a cut or damaged nettrace one that Microsoft's readers open: its sound blocks up to the first fault, and an end
// tag. A sound file is copied as it is.
#pragma once
#include "base/input.h"
#include "base/output.h"
#include "model/report.h"

// Commits `out`. `*out_notes` says what was left out.
struct error *repair_nettrace(struct input *input, struct output *out, struct report **out_notes);
