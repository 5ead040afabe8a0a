// Makes the page: one HTML file that works offline, and holds the viewer and a bundle of what the recordings say.
// web/lib/bundle.js gives the types of the bundle.
#pragma once
#include "analysis/view.h"
#include "base/output.h"

struct page_request {
    // Any files that we read, of any mix of kinds. Traces are laid end to end, as `report` lays them. There may be
    // none.
    struct name_list paths;

    // The doctor's report, or NULL. Each row of its table `findings` becomes a card, from the columns `id`, `severity`,
    // `title`, `evidence`, `culprit`, `advice` and `command`. A card links to the panel of the view that its `command`
    // names, with the culprit marked. It is shown as given, so with `redact` it must have been made with that too.
    const struct report *findings;

    const char *title;           // or NULL for the app's name, or else the first file's
    struct view_options options; // `redact`, and the filters. Zeroed is fine
    const struct view *view;     // the only one to show, or NULL for all that the files hold
    int *exit_code;              // or NULL. Gets what `report` would exit with
};

// Writes the page, and leaves the commit to the caller.
struct error *page_write(const struct page_request *request, struct output *out);

// Writes only the page's bundle, which is JSON, for a server that has the viewer as files.
struct error *page_write_bundle(const struct page_request *request, struct output *out);
