// Enters each kind of input into a chart. `path` is the file's, for the commands of findings, and is borrowed.
#pragma once
#include "analysis/chart/chart.h"
#include "analysis/heap/heap_view.h"
#include "model/process_state.h"

// Views whose reports say nothing. Their states are for the functions below.
extern const struct view chart_trace_view, chart_counters_view, chart_heap_view, chart_state_view;

void chart_take_trace(struct chart *chart, void *state, const char *path);
void chart_take_counters(struct chart *chart, void *state, const char *path);

// `first` is the earliest heap, or NULL if this is it.
void chart_take_heap(struct chart *chart, struct heap_view *first, struct heap_view *heap, const char *path);

// Names the holders again, from a later heap that knows its objects' fields.
void chart_take_fields(struct chart *chart, struct heap_view *heap);

// `path` is NULL for a live process.
void chart_take_state(struct chart *chart, const struct process_state *state, const char *path);
