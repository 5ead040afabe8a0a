#include "monitor/config.h"

#include "monitor/auth.h"
#include "monitor/egress.h"
#include "monitor/journal.h"
#include "monitor/processes/filter.h"
#include "monitor/watch/gauges.h"

static const char *const modes[] = {"Connect", "Listen", NULL};

static const struct setting_spec port_settings[] = {
    {"ConnectionMode", SETTING_CHOICE, SETTING_NUMBERED, .choices = modes},
    {"EndpointName", SETTING_TEXT},
    {"DeleteEndpointOnStartup", SETTING_BOOL},
    {"MaxConnections", SETTING_IDLE, .why = "every runtime that connects is served"},
    {0},
};

static const struct setting_spec metrics_settings[] = {
    {"Enabled", SETTING_BOOL},
    {"Endpoints", SETTING_TEXT},
    {"MetricCount", SETTING_IDLE, .why = "each series has one sample, as Prometheus wants"},
    {"IncludeDefaultProviders", SETTING_BOOL},
    {"Providers", SETTING_SECTION, SETTING_MANY, counter_provider_settings},
    {"Meters", SETTING_SECTION, SETTING_MANY, meter_settings},
    {0},
};

static const struct setting_spec storage_settings[] = {
    {"DefaultSharedPath", SETTING_TEXT},
    {"DumpTempFolder", SETTING_TEXT},
    {"SharedLibraryPath", SETTING_IDLE, .why = "nothing is loaded into the app"},
    {0},
};

static const struct setting_spec switch_settings[] = {{"Enabled", SETTING_BOOL}, {0}};

static const struct setting_spec history_settings[] = {
    {"Enabled", SETTING_BOOL},
    {"TopLevelLimit", SETTING_INTEGER, .min = 1, .max = INT32_MAX},
    {"CollectionFilters", SETTING_SECTION, .members = exception_filters_settings},
    {"CollectOnStartup", SETTING_BOOL},
    {0},
};

static const struct setting_spec parameter_settings[] = {
    {"Enabled", SETTING_REFUSED, .why = "/parameters needs code to be loaded into the app; remove the setting"},
    {0},
};

static const struct setting_spec feature_settings[] = {
    {"Enabled", SETTING_BOOL},
    {"CallStacks", SETTING_SECTION, .members = switch_settings},
    {"Exceptions", SETTING_SECTION, .members = history_settings},
    {"ParameterCapturing", SETTING_SECTION, .members = parameter_settings},
    {0},
};

static const struct setting_spec process_settings[] = {{"Filters", SETTING_SECTION, SETTING_MANY, filter_settings},
                                                       {0}};
static const struct setting_spec cors_settings[] = {{"AllowedOrigins", SETTING_TEXT, SETTING_REQUIRED}, {0}};

const struct setting_spec config_settings[] = {
    {"$schema", SETTING_TEXT},
    {"Urls", SETTING_TEXT},
    {"Authentication", SETTING_SECTION, .members = auth_settings},
    {"CollectionRuleDefaults", SETTING_SECTION, .members = rule_default_settings},
    {"CollectionRules", SETTING_SECTION, SETTING_MANY, rule_settings},
    {"CorsConfiguration", SETTING_SECTION, .members = cors_settings},
    {"DefaultProcess", SETTING_SECTION, .members = process_settings},
    {"DiagnosticPort", SETTING_SECTION, SETTING_OR_TEXT, port_settings},
    {"DotnetMonitorDebug", SETTING_IDLE, .why = "nothing is loaded into the app"},
    {"Egress", SETTING_SECTION, .members = egress_settings},
    {"GlobalCounter", SETTING_SECTION, .members = gauges_settings},
    {"InProcessFeatures", SETTING_SECTION, .members = feature_settings},
    {"Kestrel", SETTING_SECTION, .members = kestrel_settings},
    {"Logging", SETTING_SECTION, .members = journal_settings},
    {"Metrics", SETTING_SECTION, .members = metrics_settings},
    {"Storage", SETTING_SECTION, .members = storage_settings},
    {"Templates", SETTING_SECTION, .members = rule_template_settings},
    {0},
};

static bool listens(const struct setting *root)
{
    return setting_text(root, "DiagnosticPort", NULL) ||
           setting_choice(root, "DiagnosticPort:ConnectionMode", modes, 0);
}

char *config_port_path(const struct config *config)
{
    const struct setting *root = config->root;
    const char *path = setting_text(root, "DiagnosticPort", setting_text(root, "DiagnosticPort:EndpointName", NULL));
    const char *shared = setting_text(root, "Storage:DefaultSharedPath", NULL);
    if (!listens(root) || (!path && !shared))
        return NULL;
    return path ? xstrdup(path) : xasprintf("%s/dotnet-monitor.sock", shared);
}

bool config_allows(const struct config *config, const char *feature)
{
    const struct setting *features = setting_find(config->root, "InProcessFeatures");
    return setting_bool(features, "Enabled", true) && setting_bool(setting_find(features, feature), "Enabled", true);
}

static struct error *check(struct config *config, const struct messenger *messenger)
{
    struct setting *root = config->root;
    TRY(settings_check(root, config_settings, messenger));
    TRY(rule_plans_read(&config->rules, root, messenger));
    setting_each (filter, setting_find(root, "DefaultProcess:Filters"))
        TRY(filter_check(filter));
    TRY(gauges_check(setting_find(root, "Metrics")));
    AUTO_FREE char *port_path = config_port_path(config);
    if (listens(root) && !port_path)
        return setting_error(setting_find(root, "DiagnosticPort:ConnectionMode"),
                             "to listen, it needs DiagnosticPort:EndpointName or Storage:DefaultSharedPath");
    TRY(auth_policy_read(root, &config->policy));
    TRY(egress_plan_read(root, &config->egress));
    array_each (rule, &config->rules)
        array_each (action, &rule->actions)
            if (action->egress && !egress_plan_has(config->egress, action->egress->value))
                return setting_error(action->egress, "there is no provider '%s' under Egress", action->egress->value);
    return NULL;
}

struct error *config_create(struct settings *settings, const struct messenger *messenger, struct config **out)
{
    *out = NEW(struct config);
    **out = (struct config){settings, settings->root, .references = 1};
    return check(*out, messenger);
}

struct config *config_retain(struct config *config)
{
    config->references++;
    return config;
}

void config_release(struct config *config)
{
    if (!config || --config->references)
        return;
    rule_plans_deinit(&config->rules);
    auth_policy_destroy(config->policy);
    egress_plan_destroy(config->egress);
    settings_destroy(config->settings);
    free(config);
}

struct error *config_load(const struct settings_sources *sources, const struct messenger *messenger,
                          struct config **out)
{
    struct settings *settings = NULL;
    struct config *config = NULL;
    TRY(sources_load(sources, config_settings, messenger, &settings));
    struct error *err = config_create(settings, messenger, &config);
    if (err)
        config_release(config);
    else
        *out = config;
    return err;
}
