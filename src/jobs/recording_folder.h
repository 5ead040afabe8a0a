// The recordings in a folder, such as `doctor -o` and `trace collect --children` write.
#pragma once
#include "base/error.h"
#include "base/interner.h"

// Adds their names, without those that a later recording has set aside. A folder that has none is an error.
struct error *recording_folder_list(const char *folder, struct interner *names);

// The caller frees it.
char *recording_folder_path(const char *folder, const char *name);
