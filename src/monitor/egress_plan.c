#include "monitor/egress_plan.h"

#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"

#define NO_QUEUES "have Event Grid announce new blobs instead"
#define NO_IDENTITY "give an AccountKey or a SharedAccessSignature"

static const struct setting_spec folder_settings[] = {
    {"DirectoryPath", SETTING_TEXT, SETTING_REQUIRED},
    {"IntermediateDirectoryPath", SETTING_TEXT},
    {"CopyBufferSize", SETTING_IDLE, .why = "the kernel copies the file"},
    {0},
};

static const struct setting_spec azure_settings[] = {
    {"AccountUri", SETTING_TEXT, SETTING_REQUIRED},
    {"ContainerName", SETTING_TEXT, SETTING_REQUIRED},
    {"BlobPrefix", SETTING_TEXT},
    {"AccountKey", SETTING_TEXT, SETTING_SECRET},
    {"AccountKeyName", SETTING_TEXT},
    {"SharedAccessSignature", SETTING_TEXT, SETTING_SECRET},
    {"SharedAccessSignatureName", SETTING_TEXT},
    {"EncryptionScope", SETTING_TEXT},
    {"Metadata", SETTING_TEXT, SETTING_MANY},
    {"CopyBufferSize", SETTING_INTEGER, .min = 1, .max = INT32_MAX},
    {"ManagedIdentityClientId", SETTING_REFUSED, .why = NO_IDENTITY},
    {"UseWorkloadIdentityFromEnvironment", SETTING_REFUSED, .why = NO_IDENTITY},
    {"QueueName", SETTING_REFUSED, .why = NO_QUEUES},
    {"QueueAccountUri", SETTING_REFUSED, .why = NO_QUEUES},
    {"QueueSharedAccessSignature", SETTING_REFUSED, SETTING_SECRET, .why = NO_QUEUES},
    {"QueueSharedAccessSignatureName", SETTING_REFUSED, .why = NO_QUEUES},
    {0},
};

static const struct setting_spec s3_settings[] = {
    {"BucketName", SETTING_TEXT, SETTING_REQUIRED},
    {"Endpoint", SETTING_TEXT},
    {"RegionName", SETTING_TEXT},
    {"AccessKeyId", SETTING_TEXT, SETTING_SECRET},
    {"SecretAccessKey", SETTING_TEXT, SETTING_SECRET},
    {"AwsProfileName", SETTING_TEXT},
    {"AwsProfilePath", SETTING_TEXT},
    {"ForcePathStyle", SETTING_BOOL},
    {"PreSignedUrlExpiry", SETTING_DURATION, .min = 1, .max = 7 * 86400},
    {"UseKmsEncryption", SETTING_BOOL},
    {"KmsEncryptionKey", SETTING_TEXT},
    {"CopyBufferSize", SETTING_INTEGER, .min = 1, .max = INT32_MAX},
    {0},
};

static const struct setting_spec spool_settings[] = {
    {"DirectoryPath", SETTING_TEXT},
    {"MaxSizeMegabytes", SETTING_INTEGER, .min = 1, .max = INT32_MAX},
    {0},
};

const struct setting_spec egress_settings[] = {
    {"FileSystem", SETTING_SECTION, SETTING_MANY, folder_settings},
    {"AzureBlobStorage", SETTING_SECTION, SETTING_MANY, azure_settings},
    {"S3Storage", SETTING_SECTION, SETTING_MANY, s3_settings},
    {"Properties", SETTING_TEXT, SETTING_MANY | SETTING_SECRET},
    {"Spool", SETTING_SECTION, 0, spool_settings},
    {0},
};

// A part is read and hashed within one turn of the loop, which limits how large it should be.
static int64_t part_bytes_of(const struct setting *section)
{
    return MIN_OF(MAX_OF(setting_integer(section, "CopyBufferSize", 8 * MIB), MIB), 32 * MIB);
}

static struct error *open_folder(const struct setting *section, struct store **out)
{
    struct folder_settings settings = {setting_text(section, "DirectoryPath", NULL),
                                       setting_text(section, "IntermediateDirectoryPath", NULL)};
    return store_open_folder(&settings, out);
}

static struct error *open_s3(const struct setting *section, struct store **out)
{
    struct s3_settings settings = {
        .bucket = setting_text(section, "BucketName", NULL),
        .endpoint = setting_text(section, "Endpoint", NULL),
        .region = setting_text(section, "RegionName", NULL),
        .access_key_id = setting_text(section, "AccessKeyId", NULL),
        .secret_key = setting_text(section, "SecretAccessKey", NULL),
        .profile = setting_text(section, "AwsProfileName", NULL),
        .profile_path = setting_text(section, "AwsProfilePath", NULL),
        .path_style = setting_bool(section, "ForcePathStyle", false),
        .uses_kms = setting_bool(section, "UseKmsEncryption", false),
        .kms_key = setting_text(section, "KmsEncryptionKey", NULL),
        .presign_ns = setting_duration_ns(section, "PreSignedUrlExpiry", 0),
        .part_bytes = part_bytes_of(section),
    };
    return store_open_s3(&settings, out);
}

// A secret stands in the provider's own section, or under a name of its choice in Egress:Properties.
static struct error *find_secret(const struct setting *section, const char *key, const char **out)
{
    AUTO_FREE char *name_key = xasprintf("%sName", key);
    const char *name = setting_text(section, name_key, NULL);
    const struct setting *properties = setting_find(section->parent->parent, "Properties");
    *out = setting_text(section, key, name ? setting_text(properties, name, NULL) : NULL);
    return name && !*out ? error_create(ERROR_INPUT, "its %s is not among Egress:Properties", name_key) : NULL;
}

static struct error *open_azure(const struct setting *section, struct store **out)
{
    struct azure_settings settings = {
        .account_uri = setting_text(section, "AccountUri", NULL),
        .container = setting_text(section, "ContainerName", NULL),
        .prefix = setting_text(section, "BlobPrefix", NULL),
        .encryption_scope = setting_text(section, "EncryptionScope", NULL),
        .part_bytes = part_bytes_of(section),
    };
    if (strchr(settings.account_uri, '?')) // which `config show` would print
        return error_hint(error_create(ERROR_INPUT, "its AccountUri has a query"),
                          "give that as SharedAccessSignature");
    TRY(find_secret(section, "AccountKey", &settings.account_key));
    TRY(find_secret(section, "SharedAccessSignature", &settings.signature));
    return store_open_azure(&settings, out);
}

static struct error *add_providers(struct egress_plan *plan, const struct setting *kind,
                                   struct error *(*open)(const struct setting *section, struct store **out))
{
    setting_each (section, kind) {
        if (egress_plan_find(plan, section->key))
            return setting_error(section, "a provider of another kind has the same name");
        struct egress_provider *provider = array_push(&plan->providers);
        provider->name = xstrdup(section->key);
        TRY(setting_blame(section, open(section, &provider->store)));
        setting_each (key, setting_find(section, "Metadata"))
            fields_add(&provider->variables, key->key, "%s", setting_text(key, "", ""));
    }
    return NULL;
}

// A container's root may be read-only, but the settings then name some volume.
static const char *writable_folder(const struct setting *root)
{
    const char *temporary = getenv("TMPDIR");
    const char *folders[] = {
        temporary && *temporary ? temporary : "/tmp",
        setting_text(root, "Storage:DumpTempFolder", ""),
        setting_text(root, "Storage:DefaultSharedPath", ""),
        setting_text(setting_first(setting_find(root, "Egress:FileSystem")), "DirectoryPath", ""),
    };
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (access(folders[i], W_OK) == 0)
            return folders[i];
    return folders[0];
}

// A monitor finds its spool again after a restart, and one that serves another address leaves it alone.
static char *usual_spool_folder(const struct setting *root)
{
    const char *urls = setting_text(root, "Urls", "");
    return xasprintf("%s/clrlens-spool-%u-%.8s", writable_folder(root), geteuid(),
                     crypto_hex(crypto_sha256(urls, strlen(urls))).text);
}

struct error *egress_plan_read(struct setting *root, struct egress_plan **out)
{
    AUTO(egress_plan) struct egress_plan *plan = NEW(struct egress_plan);
    TRY(add_providers(plan, setting_find(root, "Egress:FileSystem"), open_folder));
    TRY(add_providers(plan, setting_find(root, "Egress:S3Storage"), open_s3));
    TRY(add_providers(plan, setting_find(root, "Egress:AzureBlobStorage"), open_azure));
    const char *folder = setting_text(root, "Egress:Spool:DirectoryPath", NULL);
    plan->is_spool_chosen = folder;
    if (plan->providers.count)
        plan->spool_folder = folder ? xstrdup(folder) : usual_spool_folder(root);
    plan->spool_bytes = setting_integer(root, "Egress:Spool:MaxSizeMegabytes", 2048) * MIB;
    *out = STEAL(plan);
    return NULL;
}

void egress_plan_destroy(struct egress_plan *plan)
{
    if (!plan)
        return;
    array_each (provider, &plan->providers) {
        free(provider->name);
        store_destroy(provider->store);
        fields_deinit(&provider->variables);
    }
    array_deinit(&plan->providers);
    free(plan->spool_folder);
    free(plan);
}

const struct egress_provider *egress_plan_find(const struct egress_plan *plan, const char *name)
{
    if (plan)
        array_each (provider, &plan->providers)
            if (text_same(provider->name, name))
                return provider;
    return NULL;
}

bool egress_plan_has(const struct egress_plan *plan, const char *provider)
{
    return egress_plan_find(plan, provider) != NULL;
}
