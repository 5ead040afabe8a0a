// Gives native functions and labels addresses of their own, and writes their names into the recording, so that it reads
// the same on any machine. model/own_samples.h has the format.
#pragma once
#include "capture/recorder.h"
#include "model/own_samples.h"

// The caller sets `recorder`, and zeroes the rest.
struct own_frames {
    struct recorder *recorder;
    struct method_table methods;
    struct interner modules;
    struct buffer payload;
};

void own_frames_deinit(struct own_frames *frames);

// Equal methods get equal addresses. Only after recorder_begin.
uint64_t own_frames_address(struct own_frames *frames, struct method method);
