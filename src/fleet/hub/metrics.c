// The hub's health, and its figures in Prometheus' text format.
#include <inttypes.h>

#include "base/text.h"
#include "fleet/hub/operations.h"
#include "fleet/hub/task.h"

int metrics_health(struct call *call)
{
    db_put_object(call->db, &call->json, "SELECT 'ok' AS status, '" CLRLENS_VERSION "' AS version FROM settings", NULL);
    return 200;
}

int metrics_show(struct call *call)
{
    struct db *db = call->db;
    const struct hub_counts *counts = &call->hub->counts;
    const struct {
        const char *name, *help;
        int64_t value;
    } metrics[] = {
        {"profiles", "Profiles that are stored.", DB_INTEGER(db, "SELECT sum(profiles) FROM services")},
        {"stored_bytes", "The size of their recordings.", DB_INTEGER(db, "SELECT sum(bytes) FROM services")},
        {"agents", "Agents that are not revoked.",
         DB_INTEGER(db, "SELECT count(*) FROM tokens WHERE role = 'agent' AND revoked IS NULL")},
        {"agents_online", "Agents that checked in within a minute.",
         DB_INTEGER(db, "SELECT count(*) FROM tokens a WHERE " AGENT_IS_ONLINE)},
        {"schedules", "Schedules.", DB_INTEGER(db, "SELECT count(*) FROM schedules")},
        {"schedules_failing", "Schedules whose last run failed.",
         DB_INTEGER(db, "SELECT count(last_error) FROM schedules")},
        {"tasks", "Analyses that run or wait for a worker.", (int64_t)task_queue_length(call->hub->tasks)},
        {"notices_waiting", "Notices that the webhook has yet to take.",
         DB_INTEGER(db, "SELECT count(*) FROM notices")},
        {"checkins_total", "Check-ins of agents.", counts->checkins},
        {"denied_total", "Requests refused for their token or its role.", counts->denied},
        {"received_bytes_total", "Bytes of uploads.", counts->received_bytes},
        {"uploads_stored_total", "Uploads that became a profile.", counts->stored},
        {"uploads_refused_total", "Uploads refused as damaged or too large.", counts->refused},
        {"regressions_total", "Profiles marked as a regression.", counts->regressions},
        {"notices_sent_total", "Notices that the webhook took.", counts->notices_sent},
        {"notices_failed_total", "Tries at the webhook that failed.", counts->notices_failed},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        const char *name = metrics[i].name;
        buffer_printf(&call->answer, "# HELP clrlens_hub_%s %s\n# TYPE clrlens_hub_%s %s\nclrlens_hub_%s %" PRId64 "\n",
                      name, metrics[i].help, name, text_ends_with(name, "_total") ? "counter" : "gauge", name,
                      metrics[i].value);
    }
    call->type = "text/plain; version=0.0.4; charset=utf-8";
    return 200;
}
