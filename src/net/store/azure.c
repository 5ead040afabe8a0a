// Azure Blob Storage, with an account's key or a shared access signature.
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "net/crypto.h"
#include "net/http_message.h"
#include "net/store/canonical.h"
#include "net/store/transfer.h"
#include "net/url.h"

enum { MAX_BLOCKS = 50000 };

struct azure_store {
    struct store store;
    const char *origin, *account;
    const char *container_path; // encoded
    const void *key;
    size_t key_size;
    const char *signature; // a query, if there is no key
    const char *encryption_scope;
};

static const struct azure_store *azure_of(const struct transfer *transfer)
{
    return (const struct azure_store *)transfer->store;
}

static void put_path(struct buffer *out, const struct transfer *transfer, bool is_for_container)
{
    buffer_printf(out, "%s%s", azure_of(transfer)->container_path, is_for_container ? "" : "/");
    url_put_encoded_path(out, is_for_container ? "" : transfer->name);
}

// The service sorts names in its culture's order. Among those that we send, that differs from ASCII's only in putting
// the underscore before the digits.
static int compare_headers(const void *a, const void *b)
{
    const char *x = ((const struct field_pair *)a)->name, *y = ((const struct field_pair *)b)->name;
    for (; *x && tolower((unsigned char)*x) == tolower((unsigned char)*y); y++)
        x++;
    return COMPARE(*x == '_' ? ' ' : tolower((unsigned char)*x), *y == '_' ? ' ' : tolower((unsigned char)*y));
}

// "Authorize with Shared Key", in the service's REST reference. Every header that we send begins with x-ms-.
static void add_shared_key(const struct transfer *transfer, struct store_request *request)
{
    const struct azure_store *azure = azure_of(transfer);
    SCOPED(buffer) struct buffer text = {0};
    buffer_printf(&text, request->size ? "%s\n\n\n%" PRIu64 : "%s\n\n\n", request->method, request->size);
    buffer_fill(&text, '\n', 9);
    array_sort(&request->headers.pairs, compare_headers);
    array_each (header, &request->headers.pairs) {
        for (const char *at = header->name; *at; at++)
            buffer_put_char(&text, (char)tolower((unsigned char)*at));
        buffer_printf(&text, ":%s\n", header->value);
    }
    buffer_printf(&text, "/%s", azure->account);
    put_path(&text, transfer, request->is_for_container);
    canonical_sort(&request->query);
    array_each (parameter, &request->query.pairs)
        buffer_printf(&text, "\n%s:%s", parameter->name, parameter->value);

    struct digest digest = crypto_hmac_sha256(azure->key, azure->key_size, buffer_text(&text));
    text.size = 0;
    base64_put(&text, &digest, sizeof digest, BASE64_PLAIN);
    fields_add(&request->headers, "Authorization", "SharedKey %s:%s", azure->account, buffer_text(&text));
}

static struct error *sign(const struct transfer *transfer, struct store_request *request, struct buffer *url)
{
    const struct azure_store *azure = azure_of(transfer);
    http_add_date(&request->headers, "x-ms-date");
    fields_add(&request->headers, "x-ms-version", "2021-08-06");
    if (azure->encryption_scope && text_equal(request->method, "PUT") && !request->is_for_container)
        canonical_add_header(&request->headers, "x-ms-", "encryption-scope", azure->encryption_scope);
    if (!azure->signature)
        add_shared_key(transfer, request);

    buffer_puts(url, azure->origin);
    put_path(url, transfer, request->is_for_container);
    bool has_query = request->query.pairs.count;
    buffer_puts(url, has_query ? "?" : "");
    canonical_put_query(url, &request->query);
    if (azure->signature)
        buffer_printf(url, "%c%s", has_query ? '&' : '?', azure->signature);
    return NULL;
}

static transfer_step begin_put, put_block;

static struct error *retry_put(struct transfer *transfer, const struct http_response *response)
{
    if (response->status != 409) // someone else was quicker
        TRY(error_wrap(transfer_check(response), "the container is not there, and cannot be made"));
    return begin_put(transfer);
}

static struct error *make_container(struct transfer *transfer)
{
    struct store_request request = {"PUT", .is_for_container = true};
    fields_add(&request.query, "restype", "container");
    transfer->has_made_container = true;
    return transfer_send(transfer, &request, retry_put);
}

static struct error *end_put(struct transfer *transfer, const struct http_response *response)
{
    if (response->status == 404 && !transfer->has_made_container)
        return make_container(transfer);
    TRY(transfer_check(response));
    struct buffer location = {0};
    buffer_puts(&location, azure_of(transfer)->origin);
    put_path(&location, transfer, false);
    return transfer_succeed(transfer, buffer_detach(&location));
}

static struct error *commit(struct transfer *transfer, struct store_request *request)
{
    canonical_add_header(&request->headers, "x-ms-", "blob-content-type", transfer->content_type);
    canonical_add_metadata(&request->headers, "x-ms-meta-", &transfer->metadata);
    return transfer_send(transfer, request, end_put);
}

static struct error *take_block(struct transfer *transfer, const struct http_response *response)
{
    if (response->status >= 300)
        return end_put(transfer, response);
    if (transfer->offset < transfer->size)
        return put_block(transfer);
    AUTO_FREE char *body = xasprintf("<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>%s</BlockList>",
                                     buffer_text(&transfer->part_list));
    struct store_request request = {"PUT", .text = body};
    fields_add(&request.query, "comp", "blocklist");
    return commit(transfer, &request);
}

// All who write to one name share its uncommitted blocks. With the same ids, two would commit a blend of both files.
static void put_block_id(struct buffer *out, const struct transfer *transfer)
{
    uint64_t id = (uint64_t)transfer->block_mark << 16 | transfer->parts;
    uint8_t bytes[6];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(id >> 8 * i);
    base64_put(out, bytes, sizeof bytes, BASE64_PLAIN);
}

static struct error *put_block(struct transfer *transfer)
{
    struct store_request request = {"PUT", .offset = transfer->offset,
                                    .size = transfer_part_size(transfer, MAX_BLOCKS)};
    transfer->offset += request.size;
    transfer->parts++;
    SCOPED(buffer) struct buffer id = {0};
    put_block_id(&id, transfer);
    fields_add(&request.query, "blockid", "%s", buffer_text(&id));
    fields_add(&request.query, "comp", "block");
    buffer_printf(&transfer->part_list, "<Latest>%s</Latest>", buffer_text(&id));
    return transfer_send(transfer, &request, take_block);
}

// The service itself discards blocks that are never committed.
static struct error *begin_put(struct transfer *transfer)
{
    transfer->offset = transfer->parts = transfer->part_list.size = 0;
    crypto_random(&transfer->block_mark, sizeof transfer->block_mark);
    if (transfer->size > transfer->store->part_bytes)
        return put_block(transfer);
    struct store_request request = {"PUT", .size = transfer->size};
    fields_add(&request.headers, "x-ms-blob-type", "BlockBlob");
    return commit(transfer, &request);
}

// One `Name=value;` of AZURE_STORAGE_CONNECTION_STRING, or else `variable`, or NULL.
static const char *from_environment(struct store *store, const char *name, const char *variable)
{
    size_t size = strlen(name);
    for (const char *at = getenv("AZURE_STORAGE_CONNECTION_STRING"); at && *(at += strspn(at, "; "));
         at += strcspn(at, ";"))
        if (strncasecmp(at, name, size) == 0 && at[size] == '=')
            return arena_copy(&store->arena, at + size + 1, strcspn(at + size + 1, ";\r\n"));
    return variable ? setting_or_variable(NULL, variable) : NULL;
}

static const char *find_account_uri(struct store *store)
{
    const char *endpoint = from_environment(store, "BlobEndpoint", NULL),
               *suffix = from_environment(store, "EndpointSuffix", NULL);
    const char *account = from_environment(store, "AccountName", "AZURE_STORAGE_ACCOUNT");
    return endpoint || !account
               ? endpoint
               : arena_printf(&store->arena, "https://%s.blob.%s", account, suffix ? suffix : "core.windows.net");
}

static struct error *take_credentials(struct azure_store *azure, const char *key, const char *signature)
{
    struct store *store = &azure->store;
    if (!is_given(key) && !is_given(signature)) {
        key = from_environment(store, "AccountKey", "AZURE_STORAGE_KEY");
        signature = from_environment(store, "SharedAccessSignature", "AZURE_STORAGE_SAS_TOKEN");
    }
    if (is_given(signature)) {
        azure->signature = text_trim(arena_strdup(&store->arena, signature + (*signature == '?')));
        return NULL;
    }
    if (!is_given(key))
        return error_hint(error_create(ERROR_INPUT, "there are no credentials for Azure Storage"),
                          "give an account key or a shared access signature, in the settings or in AZURE_STORAGE_KEY, "
                          "AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING");
    SCOPED(buffer) struct buffer bytes = {0};
    if (!base64_decode(key, strcspn(key, " \r\n"), &bytes) || !bytes.size)
        return error_create(ERROR_INPUT, "the account key is not base64");
    azure->key = arena_copy(&store->arena, bytes.data, bytes.size);
    azure->key_size = bytes.size;
    return NULL;
}

struct error *store_open_azure(const struct azure_settings *settings, struct store **out)
{
    static const struct store_kind kind = {begin_put, transfer_get_object, transfer_delete_object, sign};
    struct azure_store *azure = store_create(sizeof *azure, &kind, settings->prefix, settings->part_bytes);
    AUTO(store) struct store *store = &azure->store;
    const char *account_uri = is_given(settings->account_uri) ? settings->account_uri : find_account_uri(store);
    if (!account_uri)
        return error_hint(error_create(ERROR_INPUT, "no Azure Storage account is named"),
                          "set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING");
    if (!is_given(settings->container))
        return error_create(ERROR_INPUT, "the container has no name");
    SCOPED(url) struct url url = {0};
    TRY(error_wrap(url_parse(account_uri, &url), "cannot use the account's address"));

    // The account is the host's first label, or for an emulator, the start of the path.
    const char *account = url.path[1] ? url.path + 1 : url.host;
    azure->account = arena_copy(&store->arena, account, strcspn(account, "./"));
    AUTO_FREE char *origin = url_origin(&url);
    azure->origin = store_keep(store, origin);
    SCOPED(buffer) struct buffer path = {0};
    buffer_printf(&path, "%s%s", url.path, text_ends_with(url.path, "/") ? "" : "/");
    url_put_encoded(&path, settings->container);
    azure->container_path = store_keep(store, buffer_text(&path));
    azure->encryption_scope = store_keep(store, settings->encryption_scope);
    TRY(take_credentials(azure, settings->account_key,
                         is_given(settings->signature) ? settings->signature : url.query));
    *out = STEAL(store);
    return NULL;
}
