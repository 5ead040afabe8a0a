// Which of a profile's methods a user's pattern means.
#pragma once
#include "base/pattern.h"
#include "model/profile.h"

// A flag for each method id, which the caller frees. A pattern is tried on `Namespace.Type.Method`, on `Type.Method`
// and, if it has a `!`, on `Module!Namespace.Type.Method`, as C# spells them, and on the raw name if the profile has
// that. If nothing matches, `notes` gets a warning that names `option` and the nearest methods.
bool *methods_matching(const struct profile *profile, const struct pattern *pattern, const char *option,
                       struct report *notes);
