// The parts of a frame's line that several commands print.
#pragma once
#include "sos/session.h"

// Appends "Shop.dll!Shop.Orders.Place(Int32)". Returns whether the offset in its code is known.
bool frames_put_full_name(struct shell *shell, const struct stack_frame *frame, struct buffer *out,
                          uint64_t *out_offset);

// Appends " [/src/Orders.cs @ 12]", if that is known. A frame that `has_called` points behind its call.
void frames_put_source(struct shell *shell, const struct stack_frame *frame, bool has_called, struct buffer *out);
