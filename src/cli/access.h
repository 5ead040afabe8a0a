// How to be let in at a server of ours, and how to know it.
#pragma once
#include "cli/command.h"

struct access_args {
    const char *token_file, *ca_path, *pin;
};
extern const struct option_spec access_options[];

// From --token-file, or else CLRLENS_TOKEN, without any `Authorization: Bearer` before it; or NULL. The caller frees
// it.
struct error *access_read_token(const struct access_args *args, char **out);

// The same for another option, whose value is `path` or NULL, and another variable.
struct error *access_read_secret(const char *option, const char *path, const char *variable_name, char **out);
