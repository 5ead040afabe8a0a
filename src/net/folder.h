// Folders that hold what must not be lost.
#pragma once

// Makes `path` and any folder above it that is missing, with `mode`. Returns 0 or an errno.
int folder_make(const char *path, unsigned mode);

// Waits until the names in the folder of `file_path` are on the disk. Returns 0 or an errno.
int folder_sync_around(const char *file_path);
