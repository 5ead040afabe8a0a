// Inside net/outbox.h: a parcel on the disk. ID.data has its bytes, and ID.json, which is written last and removed
// first, has {"version": 1, "destination", "size", "notes": {...}}. Ids sort by age.
#pragma once
#include "net/outbox.h"

// The caller frees it.
char *parcel_path(const char *folder, const char *id, const char *extension);

// Moves the file at `draft_path` to its place, and describes it. Fills in the parcel's size.
struct error *parcel_save(const char *folder, const char *draft_path, struct parcel *parcel);

// Fills in a parcel that has only its id. ERROR_UNSUPPORTED is one that a later release wrote.
struct error *parcel_load(const char *folder, struct parcel *parcel);
void parcel_erase(const char *folder, const char *id);
