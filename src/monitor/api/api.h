// The HTTP side of the monitor: one server for the API, and one that serves nothing but /metrics.
#pragma once
#include "monitor/site.h"
#include "net/http_server.h"

struct api;
struct api *api_create(struct site *site);
void api_destroy(struct api *api);

// At the addresses of `Urls` and `Metrics:Endpoints`.
struct error *api_listen(struct api *api);

// For a request that is answered later. If the API ends first, `abandon` is called, and has to finish the request.
struct api_errand {
    struct api_errand *next;
    void (*abandon)(struct api_errand *errand);
};
void api_add_errand(struct api *api, struct api_errand *errand);
void api_remove_errand(struct api *api, struct api_errand *errand);
