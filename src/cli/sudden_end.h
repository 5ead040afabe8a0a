// The ends that unwind nothing: memory runs out, or a signal comes that no command has taken for itself.
#pragma once

// From now on these leave no half-written file behind, and the first says why it came.
void sudden_end_prepare(void);
