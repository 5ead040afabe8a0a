// docs/hub-api.md describes each.
#include "fleet/hub/intake.h"
#include "fleet/hub/operations.h"
#include "fleet/hub/pages.h"

enum { SMALL_BODY = 32 * 1024, CHECKIN_BODY = 256 * 1024 };

#define ROUTE(method, path, run, flags, max_body)                              \
    {                                                                          \
        method, path, api_dispatch, max_body, flags, &(const struct operation) \
        {                                                                      \
            run                                                                \
        }                                                                      \
    }
#define GET(path, run, flags) ROUTE("GET", "/api/v1" path, run, flags, 0)
#define POST(path, run, flags) ROUTE("POST", "/api/v1" path, run, (flags) | TAKES_JSON, SMALL_BODY)
#define DELETE(path, run, flags) ROUTE("DELETE", "/api/v1" path, run, (flags) | WRITES, 0)

const struct http_route api_routes[] = {
    ROUTE("POST", "/api/v1/checkin", checkin_answer, FOR_AGENT | TAKES_JSON | WRITES_CASUALLY, CHECKIN_BODY),
    POST("/enrol", agents_enrol, FOR_ENROLMENT | WRITES),

    POST("/uploads", uploads_begin, FOR_ADMIN | FOR_AGENT | WRITES_CASUALLY),
    ROUTE("PUT", "/api/v1/uploads/{id}", uploads_take_part, FOR_ADMIN | FOR_AGENT, UPLOAD_PART_BYTES),
    ROUTE("POST", "/api/v1/uploads/{id}/finish", uploads_finish, FOR_ADMIN | FOR_AGENT, SMALL_BODY),
    DELETE("/uploads/{id}", uploads_give_up, FOR_ADMIN | FOR_AGENT),

    GET("/profiles", profiles_list, FOR_PEOPLE),
    GET("/profiles/{id}", profiles_show, FOR_PEOPLE),
    DELETE("/profiles/{id}", profiles_delete, FOR_ADMIN),
    GET("/profiles/{id}/file", reports_download, FOR_PEOPLE | WRITES),
    GET("/profiles/{id}/report", reports_of_profile, FOR_PEOPLE | WRITES),
    GET("/compare", reports_compare, FOR_PEOPLE | WRITES),
    GET("/merge", reports_merge, FOR_PEOPLE | WRITES),
    GET("/services", services_list, FOR_PEOPLE),
    GET("/series", services_series, FOR_PEOPLE),

    GET("/agents", agents_list, FOR_PEOPLE),
    POST("/agents", agents_create, FOR_ADMIN | WRITES),
    DELETE("/agents/{name}", agents_revoke, FOR_ADMIN),
    GET("/schedules", schedules_list, FOR_PEOPLE),
    POST("/schedules", schedules_create, FOR_ADMIN | WRITES),
    DELETE("/schedules/{name}", schedules_remove, FOR_ADMIN),
    GET("/orders", orders_list, FOR_PEOPLE),
    POST("/orders", orders_create, FOR_ADMIN | WRITES),
    GET("/orders/{id}", orders_show, FOR_PEOPLE),

    POST("/session", access_sign_in, FOR_ANYONE),
    GET("/session", access_show_session, FOR_PEOPLE),
    DELETE("/session", access_sign_out, FOR_PEOPLE),
    GET("/tokens", tokens_list, FOR_ADMIN),
    POST("/tokens", tokens_create, FOR_ADMIN | WRITES),
    DELETE("/tokens/{name}", tokens_revoke, FOR_ADMIN),
    GET("/audit", access_list_audit, FOR_ADMIN),
    GET("/backup", reports_back_up, FOR_ADMIN | WRITES),

    ROUTE("GET", "/health", metrics_health, FOR_ANYONE, 0),
    ROUTE("GET", "/metrics", metrics_show, FOR_PEOPLE, 0),
    {"GET", "/", pages_serve, .flags = FOR_ANYONE},
    {"GET", "/web/{file*}", pages_serve, .flags = FOR_ANYONE},
    {0},
};
