// Tells the user's own code from what ships with .NET, by the name of its module.
#pragma once
#include "model/profile.h"

bool method_is_users(struct method method);

// Whether a module that is not the framework's is one of the packages that most apps use, and so no more their own.
bool module_is_library(const char *module);

// The part of `stack` that ends in its innermost frame of the user's, or all of it if there is none.
uint32_t profile_innermost_users(const struct profile *profile, uint32_t stack);
