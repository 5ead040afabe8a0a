// Shared by the commands that report on a file.
#pragma once
#include "analysis/view.h"
#include "cli/show.h"

// Reads the file through `view` and shows the result. A whole trace that lacks the view's events gives exit code 3,
// behind a report that says so.
struct error *report_file(const char *path, const struct view *view, const struct view_options *given,
                          const struct show_args *shown, struct invocation *call);

// Refuses to write a result over the file that it comes from.
struct error *report_check_output(const char *path, const struct show_args *show);

// Writes the page of `view` to `output`. An overview's has the doctor's findings too.
struct error *report_page(struct name_list paths, const struct view *view, const struct view_options *options,
                          const char *output, struct invocation *call);
