// Files as another process sees them, below a descriptor of its root: process_open(process, "root", O_PATH).
#pragma once

// A link inside a container means a path in that container. Returns -1 with errno set.
int root_open(int root, const char *path, int flags);
