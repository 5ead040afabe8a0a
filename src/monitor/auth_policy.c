#include "monitor/auth_policy.h"

#include "base/text.h"
#include "base/units.h"
#include "monitor/api_key.h"
#include "net/url.h"

const struct setting_spec auth_settings[] = {
    {"MonitorApiKey", SETTING_SECTION, 0,
     (const struct setting_spec[]){
         {"Subject", SETTING_TEXT, SETTING_REQUIRED},
         {"PublicKey", SETTING_TEXT, SETTING_REQUIRED | SETTING_SECRET}, // in case it has its private half
         {"Issuer", SETTING_TEXT},
         {0},
     }},
    {"AzureAd", SETTING_SECTION, 0,
     (const struct setting_spec[]){
         {"Instance", SETTING_TEXT},
         {"TenantId", SETTING_TEXT, SETTING_REQUIRED},
         {"ClientId", SETTING_TEXT, SETTING_REQUIRED},
         {"AppIdUri", SETTING_TEXT},
         {"RequiredRole", SETTING_TEXT, SETTING_REQUIRED},
         {"SwaggerScope", SETTING_IDLE, .why = "there is no Swagger page"},
         {0},
     }},
    {0},
};

static const struct setting_spec certificate_settings[] = {
    {"Path", SETTING_TEXT},
    {"KeyPath", SETTING_TEXT},
    {"Password", SETTING_TEXT, SETTING_SECRET},
    {"Subject", SETTING_REFUSED, .why = "export the certificate from its store, and give the file as Path"},
    {0},
};

const struct setting_spec kestrel_settings[] = {
    {"Certificates", SETTING_SECTION, 0,
     (const struct setting_spec[]){{"Default", SETTING_SECTION, 0, certificate_settings}, {0}}},
    {0},
};

struct error *auth_read_identity(struct setting *root, struct tls_identity **out)
{
    const struct setting *given = setting_find(root, "Kestrel:Certificates:Default");
    if (!given)
        return tls_identity_make(NULL, out);
    const char *path = setting_text(given, "Path", NULL);
    if (!path)
        return setting_error(given, "it needs a Path");
    struct error *cause =
        tls_identity_load(path, setting_text(given, "KeyPath", NULL), setting_text(given, "Password", NULL), out);
    return setting_blame(setting_find(given, "Path"), cause);
}

struct error *auth_policy_for_key(const char *subject, const char *public_key, const char *issuer,
                                  struct auth_policy **out)
{
    struct jwt_key *key = NULL;
    TRY(api_key_read_public(public_key, &key));
    *out = NEW(struct auth_policy);
    **out = (struct auth_policy){.api_key = {key, xstrdup(subject), xstrdup(issuer)}};
    return NULL;
}

static struct error *read_azure_ad(const struct setting *section, struct auth_policy **out)
{
    const char *instance = setting_text(section, "Instance", "https://login.microsoftonline.com");
    const char *tenant = setting_text(section, "TenantId", ""), *client_id = setting_text(section, "ClientId", "");
    SCOPED(url) struct url url = {0};
    TRY(setting_blame(setting_find(section, "Instance"), url_parse(instance, &url)));
    if ((!url.secure && !url_is_loopback(&url)) || url.user || url.query)
        return setting_error(setting_find(section, "Instance"), "it must be an https address, with no user or query");
    // Any tenant's administrator can hand out the role in that tenant.
    if (text_same(tenant, "common") || text_same(tenant, "organizations") || text_same(tenant, "consumers"))
        return error_hint(setting_error(setting_find(section, "TenantId"), "'%s' would let in other tenants", tenant),
                          "give the id of your own tenant");

    struct buffer authority = {0};
    buffer_printf(&authority, "%s%s", instance, text_ends_with(instance, "/") ? "" : "/");
    url_put_encoded(&authority, tenant);
    buffer_puts(&authority, "/v2.0");
    const char *app_id_uri = setting_text(section, "AppIdUri", NULL);
    *out = NEW(struct auth_policy);
    **out = (struct auth_policy){.azure_ad = {buffer_detach(&authority), xstrdup(client_id),
                                              app_id_uri ? xstrdup(app_id_uri) : xasprintf("api://%s", client_id),
                                              xstrdup(setting_text(section, "RequiredRole", ""))}};
    return NULL;
}

struct error *auth_policy_read(struct setting *root, struct auth_policy **out)
{
    const struct setting *key = setting_find(root, "Authentication:MonitorApiKey");
    const struct setting *azure_ad = setting_find(root, "Authentication:AzureAd");
    if (key && azure_ad)
        return error_hint(setting_error(azure_ad, "MonitorApiKey is set too"), "keep one of the two");
    if (azure_ad)
        return read_azure_ad(azure_ad, out);
    if (!key) {
        *out = NEW(struct auth_policy);
        return NULL;
    }
    struct error *err = auth_policy_for_key(setting_text(key, "Subject", ""), setting_text(key, "PublicKey", ""),
                                            setting_text(key, "Issuer", API_KEY_ISSUER), out);
    if (!err)
        return NULL;
    return error_hint(setting_blame(setting_find(key, "PublicKey"), err), "`clrlens monitor generatekey` makes one");
}

void auth_policy_destroy(struct auth_policy *policy)
{
    if (!policy)
        return;
    jwt_key_destroy(policy->api_key.key);
    free(policy->api_key.subject);
    free(policy->api_key.issuer);
    free(policy->azure_ad.authority);
    free(policy->azure_ad.client_id);
    free(policy->azure_ad.app_id_uri);
    free(policy->azure_ad.role);
    free(policy);
}

// As in .NET, a slash at the end makes no difference.
static bool is_meant_for(const struct jwt *token, const char *audience)
{
    AUTO_FREE char *other =
        text_ends_with(audience, "/") ? xstrndup(audience, strlen(audience) - 1) : xasprintf("%s/", audience);
    return jwt_claim_has(token, "aud", audience) || jwt_claim_has(token, "aud", other);
}

static struct error *check_parties(bool audience_fits, bool issuer_fits)
{
    if (!audience_fits)
        return error_create(ERROR_INPUT, "the token is meant for another audience");
    return issuer_fits ? NULL : error_create(ERROR_INPUT, "the token is from another issuer");
}

struct error *auth_judge_api_key(const struct auth_policy *policy, const struct jwt *token, bool *out_entitled)
{
    TRY(jwt_verify(token, policy->api_key.key, clock_unix_ns()));
    *out_entitled = text_equal(jwt_claim(token, "sub"), policy->api_key.subject);
    return check_parties(is_meant_for(token, API_KEY_AUDIENCE),
                         text_equal(jwt_claim(token, "iss"), policy->api_key.issuer));
}

// All tenants share their keys, so only the issuer tells them apart. The authority's is INSTANCE/TENANT/v2.0. Tokens of
// version 1, which an app gets unless it asks otherwise, name the same tenant at their cloud's older address.
static bool is_issued_by(const struct jwt *token, const char *issuer)
{
    static const char *const clouds[][2] = {
        {"https://login.microsoftonline.com/", "https://sts.windows.net/"},
        {"https://login.microsoftonline.us/", "https://sts.windows.net/"},
        {"https://login.partner.microsoftonline.cn/", "https://sts.chinacloudapi.cn/"},
    };
    const char *claimed = jwt_claim(token, "iss");
    if (text_equal(claimed, issuer))
        return true;
    if (!text_ends_with(issuer, "/v2.0"))
        return false;
    AUTO_FREE char *older = xstrndup(issuer, strlen(issuer) - strlen("v2.0"));
    for (size_t i = 0; i < COUNT_OF(clouds); i++)
        if (text_starts_with(older, clouds[i][0]) && text_starts_with(claimed, clouds[i][1]))
            return text_equal(older + strlen(clouds[i][0]), claimed + strlen(clouds[i][1]));
    return text_equal(claimed, older);
}

struct error *auth_judge_azure_ad(const struct auth_policy *policy, const struct jwt *token, const struct jwt_key *key,
                                  const char *issuer, bool *out_entitled)
{
    TRY(jwt_verify(token, key, clock_unix_ns()));
    *out_entitled = jwt_claim_has(token, "roles", policy->azure_ad.role);
    // A token of version 2 names its audience by the bare client id.
    return check_parties(is_meant_for(token, policy->azure_ad.app_id_uri) ||
                             is_meant_for(token, policy->azure_ad.client_id),
                         is_issued_by(token, issuer));
}
