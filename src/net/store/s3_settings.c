// From settings, the environment and a credentials file to an S3 store.
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/address.h"
#include "net/store/s3.h"
#include "net/url.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define LONGEST_PRESIGN_NS (7 * 86400 * NS_PER_SECOND)

static struct error *read_profile(struct s3_store *s3, const char *name, const char *path)
{
    SCOPED(buffer) struct buffer text = {0};
    int errnum = file_read_whole(path, MIB, &text);
    if (errnum)
        return error_errno(ERROR_INPUT, errnum, "cannot read the AWS profile '%s' from %s", name, path);
    buffer_text(&text);
    bool is_inside = false;
    for (char *rest = text.data + (text_starts_with(text.data, "\xef\xbb\xbf") ? 3 : 0), *value;
         (value = strsep(&rest, "\r\n"));) {
        char *key = text_trim(strsep(&value, "="));
        if (*key == '[') {
            key += text_starts_with(key, "[profile ") ? strlen("[profile ") : 1;
            is_inside = text_equal(text_trim(strsep(&key, "]")), name);
        } else if (is_inside && value) {
            const char **field = text_same(key, "aws_access_key_id")       ? &s3->access_key_id
                                 : text_same(key, "aws_secret_access_key") ? &s3->secret_key
                                 : text_same(key, "aws_session_token")     ? &s3->session_token
                                                                           : NULL;
            if (field)
                *field = store_keep(&s3->store, text_trim(value));
        }
    }
    if (!s3->access_key_id || !s3->secret_key)
        return error_create(ERROR_INPUT, "%s has no profile '%s' with an access key", path, name);
    return NULL;
}

static bool take_key(struct s3_store *s3, const char *id, const char *secret, const char *session_token)
{
    if (!is_given(id) || !is_given(secret))
        return false;
    s3->access_key_id = store_keep(&s3->store, id);
    s3->secret_key = store_keep(&s3->store, secret);
    s3->session_token = store_keep(&s3->store, session_token);
    return true;
}

static struct error *find_credentials(struct s3_store *s3, const struct s3_settings *settings)
{
    if (take_key(s3, settings->access_key_id, settings->secret_key, NULL))
        return NULL;
    if (is_given(settings->access_key_id) || is_given(settings->secret_key))
        return error_create(ERROR_INPUT, "an access key needs both its id and its secret");
    if (!is_given(settings->profile) &&
        take_key(s3, getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN")))
        return NULL;

    const char *profile = setting_or_variable(settings->profile, "AWS_PROFILE"), *home = getenv("HOME");
    const char *path = setting_or_variable(settings->profile_path, "AWS_SHARED_CREDENTIALS_FILE");
    AUTO_FREE char *usual_path = xasprintf("%s/.aws/credentials", home ? home : "");
    struct error *err = read_profile(s3, profile ? profile : "default", path ? path : usual_path);
    if (!err || profile || path)
        return err;
    error_destroy(err);
    return error_hint(error_create(ERROR_INPUT, "there are no credentials for S3"),
                      "give an access key in the settings, in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in a "
                      "profile; roles of instances and pods are not supported");
}

static struct error *find_endpoint(struct s3_store *s3, const struct s3_settings *settings)
{
    struct arena *arena = &s3->store.arena;
    const char *region = setting_or_variable(setting_or_variable(settings->region, "AWS_REGION"), "AWS_DEFAULT_REGION");
    s3->region = store_keep(&s3->store, region ? region : "us-east-1");
    if (s3->region[strspn(s3->region, NAME_CHARACTERS "_ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return error_create(ERROR_INPUT, "'%s' is not the name of a region", s3->region);
    const char *endpoint =
        setting_or_variable(setting_or_variable(settings->endpoint, "AWS_ENDPOINT_URL_S3"), "AWS_ENDPOINT_URL");
    if (!endpoint)
        endpoint = arena_printf(arena, "https://s3.%s.amazonaws.com%s", s3->region,
                                text_starts_with(s3->region, "cn-") ? ".cn" : "");
    SCOPED(url) struct url url = {0};
    TRY(error_wrap(url_parse(endpoint, &url), "cannot use the endpoint"));

    // A bucket can be part of a host's name only if DNS and a wildcard certificate would both take it.
    bool is_in_path = settings->path_style || s3->bucket[strspn(s3->bucket, NAME_CHARACTERS)] ||
                      url_is_loopback(&url) || address_parse(url.host, 0, &(union address){0});
    AUTO_FREE char *authority = url_authority(&url);
    SCOPED(buffer) struct buffer path = {0};
    buffer_put(&path, url.path, strlen(url.path) - text_ends_with(url.path, "/"));
    if (is_in_path) {
        buffer_put_char(&path, '/');
        url_put_encoded(&path, s3->bucket);
    }
    s3->scheme = url.secure ? "https" : "http";
    s3->host = is_in_path ? arena_strdup(arena, authority) : arena_printf(arena, "%s.%s", s3->bucket, authority);
    s3->bucket_path = arena_strdup(arena, buffer_text(&path));
    return NULL;
}

struct error *store_open_s3(const struct s3_settings *settings, struct store **out)
{
    if (!is_given(settings->bucket))
        return error_create(ERROR_INPUT, "the bucket has no name");
    if (settings->presign_ns && (settings->presign_ns < NS_PER_SECOND || settings->presign_ns > LONGEST_PRESIGN_NS))
        return error_create(ERROR_INPUT, "a pre-signed address can last from a second to 7 days");
    struct s3_store *s3 = store_create(sizeof *s3, &s3_kind, settings->prefix,
                                       settings->part_bytes ? MAX_OF(settings->part_bytes, 5 * MIB) : 0);
    AUTO(store) struct store *store = &s3->store;
    s3->bucket = store_keep(store, settings->bucket);
    s3->uses_kms = settings->uses_kms;
    s3->kms_key = store_keep(store, settings->kms_key);
    s3->presign_ns = settings->presign_ns;
    TRY(find_endpoint(s3, settings));
    TRY(find_credentials(s3, settings));
    *out = STEAL(store);
    return NULL;
}
