// What servers say in the body of a refusal.
#pragma once
#include "net/http_client.h"

// The text of the first <`name`> element in the flat XML of S3 and Azure, or NULL. The caller frees it.
char *http_response_element(const struct http_response *response, const char *name);

// A response that was not the hoped-for one as an error: its status, and the cause that a problem+json, S3 or Azure
// body gives.
struct error *http_response_error(const struct http_response *response);
