// Readers of the stack formats that other profilers write. Each takes text: see input_decode_text.
#pragma once
#include "base/input.h"
#include "model/import.h"

// Evented and sampled profiles. A file that is cut short behind its frames gives the samples that it has.
bool speedscope_recognise(struct cursor head);
struct error *speedscope_read(struct input *input, struct import *out);

// `root;...;leaf weight`, a line for each stack. The weights have no unit.
bool folded_recognise(struct cursor head);
struct error *folded_read(struct input *input, struct import *out);
