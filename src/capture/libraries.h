// Names the functions in a process's native libraries. A library is read when a stack first leads into it.
#pragma once
#include "capture/own_frames.h"
#include "target/process.h"

struct libraries;

// Borrows both.
struct libraries *libraries_create(const struct process *process, struct own_frames *frames);
void libraries_destroy(struct libraries *libraries);

// Takes the path of a mapping. Equal paths get equal ids, which count up from 1.
uint32_t libraries_add(struct libraries *libraries, const char *path);

struct native_frame {
    uint64_t address; // one of our own frames; 0 for the managed code in a single-file or Native AOT program
    bool has_symbol;  // else it stands for all of the library that has none
};

struct native_frame libraries_name(struct libraries *libraries, uint32_t id, uint64_t file_offset);
