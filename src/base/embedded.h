// A file under web/ that was built into the program. cmake/embed.cmake makes arrays of these, each ending in an entry
// without a path.
#pragma once
#include <stddef.h>

struct embedded_file {
    const char *path; // from web/: "lib/table.js"
    const char *data; // with a zero byte behind it
    size_t size;
    const char *sha256; // in base64, as a content security policy or an ETag takes it
};
