#include "monitor/service.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "monitor/api/api.h"
#include "monitor/attendant.h"
#include "monitor/egress.h"
#include "monitor/processes/roster.h"

#define LOOK_NS (NS_PER_SECOND / 2)
#define CLOSING_POLL_NS (20 * NS_PER_MS)
// Kubernetes kills after 30 s.
#define LONGEST_CLOSING_NS (20 * NS_PER_SECOND)
// For a runtime to end our sessions, and to go on if it waits; then for a store to discard half an upload.
#define LONGEST_FAREWELL_NS (5 * NS_PER_SECOND)

// These take effect only at the start.
static const char *const fixed_keys[] = {"Urls", "Metrics:Endpoints", "Metrics:Enabled", "DiagnosticPort", "Kestrel"};

struct service {
    struct site site;
    struct service_options options;
    struct api *api;
    struct watch *look, *closing;
    uint64_t applied, seen; // fingerprints of the sources
    int64_t stopped_ns, gave_up_ns;
};

static void on_learned(void *context, struct subject *subject)
{
    struct site *site = context;
    if (site->is_closing) {
        subject_resume(subject);
    } else if (subject->attendant) {
        attendant_adjust(subject->attendant);
    } else {
        journal_say(&site->journal, LOG_INFORMATION, "watching %s (pid %d)", subject->id.app, subject->id.pid);
        attendant_create(site, subject);
    }
}

static void on_left(void *context, struct subject *subject)
{
    struct site *site = context;
    if (!site->is_closing)
        journal_say(&site->journal, LOG_INFORMATION, "%s (pid %d) has ended", subject->id.app, subject->id.pid);
    attendant_destroy(subject->attendant);
}

static void apply(struct site *site)
{
    auth_apply(site->auth, STEAL(site->config->policy));
    egress_apply(site->egress, STEAL(site->config->egress));
}

static void warn_of_fixed(const struct site *site, const struct config *config)
{
    for (size_t i = 0; i < COUNT_OF(fixed_keys); i++) {
        SCOPED(buffer) struct buffer before = {0}, after = {0};
        setting_put_json(setting_find(site->config->root, fixed_keys[i]), &(struct json){&before});
        setting_put_json(setting_find(config->root, fixed_keys[i]), &(struct json){&after});
        if (!text_equal(buffer_text(&before), buffer_text(&after)))
            journal_say(&site->journal, LOG_WARNING, "the change to %s takes effect at the next start", fixed_keys[i]);
    }
}

static void reload(struct service *service)
{
    struct site *site = &service->site;
    struct messenger messenger = journal_messenger(&site->journal);
    struct config *config = NULL;
    struct error *err = config_load(&service->options.sources, &messenger, &config);
    if (err) {
        journal_fail(&site->journal, LOG_ERROR, err, "the settings have changed but are wrong, so the old ones stay");
        return;
    }
    warn_of_fixed(site, config);
    struct config *old = site->config;
    site->config = config;
    journal_init(&site->journal, setting_find(config->root, "Logging"));
    apply(site);
    size_t position = 0;
    for (const struct subject *subject; (subject = roster_next(site->roster, &position));)
        attendant_adjust(subject->attendant);
    config_release(old);
    journal_say(&site->journal, LOG_INFORMATION, "the settings have been read again");
}

// A change has to last from one look to the next, so that a file is not read while it is written.
static void look_at_sources(void *context)
{
    struct service *service = context;
    uint64_t now = sources_fingerprint(&service->options.sources);
    if (now != service->applied && now == service->seen && !service->site.is_closing) {
        service->applied = now;
        reload(service);
    }
    service->seen = now;
    worker_reap_orphans();
}

static void close_when_idle(void *context)
{
    struct service *service = context;
    int64_t waited_ns = clock_monotonic_ns() - service->stopped_ns;
    bool is_busy = operations_wind_down(&service->site);
    size_t position = 0;
    for (const struct subject *subject; (subject = roster_next(service->site.roster, &position));)
        is_busy |= channel_is_busy(subject->runtime.channel) && waited_ns < LONGEST_FAREWELL_NS;
    if (is_busy && waited_ns <= LONGEST_CLOSING_NS)
        return;
    if (!service->gave_up_ns)
        service->gave_up_ns = clock_monotonic_ns();
    if (!egress_wind_down(service->site.egress) || clock_monotonic_ns() - service->gave_up_ns > LONGEST_FAREWELL_NS)
        loop_quit(service->site.loop);
}

void service_stop(struct service *service)
{
    struct site *site = &service->site;
    if (site->is_closing)
        return;
    journal_say(&site->journal, LOG_INFORMATION, "shutting down");
    site->is_closing = true;
    size_t position = 0;
    for (struct subject *subject; (subject = roster_next(site->roster, &position));) {
        attendant_destroy(subject->attendant);
        subject_resume(subject);
    }
    firings_destroy(site);
    service->stopped_ns = clock_monotonic_ns();
    service->closing = watch_period(site->loop, CLOSING_POLL_NS, close_when_idle, service);
}

// Each process takes a few descriptors, and a node may have hundreds.
static void raise_descriptor_limit(void)
{
    enum { ENOUGH = 16384 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < ENOUGH)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MIN_OF(limit.rlim_max, ENOUGH), limit.rlim_max});
}

static void hold_warning(void *context, enum message_kind kind, const char *text)
{
    (void)kind;
    buffer_put(context, text, strlen(text) + 1);
}

// Warnings about the settings wait until it is known how to write the log.
static struct error *load_first(struct service *service)
{
    struct site *site = &service->site;
    SCOPED(buffer) struct buffer warnings = {0};
    service->applied = sources_fingerprint(&service->options.sources);
    struct error *err =
        config_load(&service->options.sources, &(struct messenger){hold_warning, &warnings}, &site->config);
    journal_init(&site->journal, err ? NULL : setting_find(site->config->root, "Logging"));
    for (size_t at = 0; at < warnings.size; at += strlen(warnings.data + at) + 1)
        journal_say(&site->journal, LOG_WARNING, "%s", warnings.data + at);
    return err;
}

static struct error *open_roster(struct site *site)
{
    struct roster_listener listener = {site, on_learned, on_left, journal_messenger(&site->journal)};
    site->port_path = config_port_path(site->config);
    if (site->port_path && setting_bool(site->config->root, "DiagnosticPort:DeleteEndpointOnStartup", false))
        unlink(site->port_path);
    TRY(roster_create(site->loop, site->port_path, &listener, &site->roster));
    if (site->port_path)
        journal_say(&site->journal, LOG_INFORMATION, "waiting for processes with DOTNET_DiagnosticPorts=%s",
                    site->port_path);
    return NULL;
}

static struct error *start(struct service *service)
{
    struct site *site = &service->site;
    raise_descriptor_limit();
    TRY(load_first(service));
    site->has_metrics = setting_bool(site->config->root, "Metrics:Enabled", true);
    TRY(auth_create(site->loop, service->options.auth, journal_messenger(&site->journal), &site->auth));
    site->egress = egress_create(site->loop, journal_messenger(&site->journal));
    apply(site);
    if (auth_temporary_token(site->auth)) { // a result, and not part of the log, whatever its level
        AUTO_FREE char *line = xasprintf("Authorization: Bearer %s\n", auth_temporary_token(site->auth));
        file_write_all(STDOUT_FILENO, line, strlen(line));
    }
    TRY(open_roster(site));
    service->api = api_create(site);
    TRY(api_listen(service->api));
    service->look = watch_period(site->loop, LOOK_NS, look_at_sources, service);
    roster_refresh(site->roster);
    return NULL;
}

struct error *service_create(struct loop *loop, const struct service_options *options, struct service **out)
{
    AUTO(service) struct service *service = NEW(struct service);
    *service = (struct service){{loop, .has_http_egress = options->has_http_egress}, *options};
    TRY(start(service));
    *out = STEAL(service);
    return NULL;
}

void service_destroy(struct service *service)
{
    if (!service)
        return;
    struct site *site = &service->site;
    site->is_closing = true;
    size_t position = 0;
    for (struct subject *subject; site->roster && (subject = roster_next(site->roster, &position));)
        attendant_destroy(subject->attendant);
    firings_destroy(site);
    operations_destroy(site);
    api_destroy(service->api);
    roster_destroy(site->roster);
    egress_destroy(site->egress);
    auth_destroy(site->auth);
    config_release(site->config);
    watch_destroy(service->look);
    watch_destroy(service->closing);
    free(site->port_path);
    free(service);
}
