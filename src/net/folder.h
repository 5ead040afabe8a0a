// Folders that hold what must not be lost.
#pragma once

// `name` in one of the XDG Base Directories: that of `variable`, or else `usual` within the home. NULL if there is
// neither. The caller frees it.
char *folder_of_user(const char *variable, const char *usual, const char *name);

// Makes `path` and any folder above it that is missing, with `mode`. Returns 0 or an errno.
int folder_make(const char *path, unsigned mode);

// Waits until the names in the folder of `file_path` are on the disk. Returns 0 or an errno.
int folder_sync_around(const char *file_path);
