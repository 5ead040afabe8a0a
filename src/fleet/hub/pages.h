// The files of the hub's pages. They hold no data, so anyone may have them.
#pragma once
#include "net/http_server.h"

// Answers with the file under web/ that the capture `file` names, or without one with the page itself.
void pages_serve(void *context, struct http_request *request);
