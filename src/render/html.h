// The page: the viewer's files around a bundle.
#pragma once
#include "base/embedded.h"
#include "base/output.h"

// web/lib and web/viewer.
extern const struct embedded_file viewer_files[];

void render_page(const char *bundle, struct output *out);
