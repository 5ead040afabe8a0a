// The page of a comparison: its tables, and for views of stacks both profiles, of which the viewer draws one red and
// blue flame graph.
#pragma once
#include "base/output.h"
#include "jobs/compare.h"

struct diff_page;

// Sets `options->compared`, so that the page hears of each pair while compare_run has it.
struct diff_page *diff_page_create(struct compare_options *options);
void diff_page_destroy(struct diff_page *page);
DEFINE_AUTO(diff_page)

// `diff` is what compare_run gave. The commit is left to the caller.
void diff_page_write(struct diff_page *page, const struct report *diff, struct output *out);
