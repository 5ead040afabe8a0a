#include "fleet/upload.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "fleet/json_fields.h"
#include "net/crypto.h"
#include "net/url.h"

enum { MAX_SETBACKS = 5 };

struct upload {
    struct hub_client *client;
    struct upload_options options;
    struct buffer description;
    struct http_call *call;
    int64_t size, reached; // `reached` is the offset that the hub last gave, or -1
    unsigned setbacks;     // answers that brought the end no nearer
};

static void on_answer(void *context, struct error *err, struct http_response *response);

static void call(struct upload *upload, const char *type, struct http_call_options options)
{
    SCOPED(fields) struct fields headers = {0};
    fields_add(&headers, "Content-Type", "%s", type);
    options.headers = &headers;
    options.retries = upload->options.retries;
    options.done = on_answer;
    options.context = upload;
    http_call_destroy(upload->call);
    upload->call = hub_client_start(upload->client, &options);
}

static void announce(struct upload *upload)
{
    upload->reached = -1;
    call(upload, "application/json",
         (struct http_call_options){"POST", "/uploads", .body = upload->description.data,
                                    .size = upload->description.size});
}

static struct error *count_setback(struct upload *upload)
{
    return ++upload->setbacks <= MAX_SETBACKS
               ? NULL
               : error_create(ERROR_UNREACHABLE, "the hub does not keep what it is sent");
}

static struct error *go_on(struct upload *upload, const struct json_node *state)
{
    const struct json_node *id = json_member(state, "id");
    int64_t offset = json_whole(json_member(state, "offset"), -1),
            part = json_whole(json_member(state, "part_bytes"), 0);
    if (!id || !id->text || offset < 0 || offset > upload->size || (offset < upload->size && part < 1))
        return error_create(ERROR_UNREACHABLE, "the server's answer is not that of a hub");
    if (offset <= upload->reached && !text_equal(json_text(json_member(state, "state"), ""), "examining"))
        TRY(count_setback(upload));
    upload->reached = offset;
    if (upload->options.progress)
        upload->options.progress(upload->options.context, offset, upload->size);

    SCOPED(buffer) struct buffer path = {0};
    buffer_puts(&path, "/uploads/");
    url_put_encoded(&path, id->text);
    if (offset == upload->size) {
        buffer_puts(&path, "/finish");
        call(upload, "application/json", (struct http_call_options){"POST", buffer_text(&path)});
        return NULL;
    }
    buffer_printf(&path, "?offset=%" PRId64, offset);
    call(upload, "application/octet-stream",
         (struct http_call_options){"PUT", buffer_text(&path), .size = (uint64_t)MIN_OF(part, upload->size - offset),
                                    .file = {true, upload->options.fd, (uint64_t)offset}});
    return NULL;
}

// Leaves a tree only if the file is stored.
static struct error *take_answer(struct upload *upload, const struct http_response *response, struct json_tree **out)
{
    if (response->status == 404 && upload->reached >= 0) { // it has expired
        TRY(count_setback(upload));
        announce(upload);
        return NULL;
    }
    AUTO(json_tree) struct json_tree *tree = NULL;
    struct error *err = hub_response_read(response, &tree);
    if (err) {
        bool is_final = response->status == 400 || response->status == 413 || response->status == 422;
        err->kind = is_final ? ERROR_INPUT : ERROR_UNREACHABLE;
        return err;
    }
    if (!text_equal(json_text(json_member(&tree->root, "state"), ""), "stored"))
        return go_on(upload, &tree->root);
    *out = STEAL(tree);
    return NULL;
}

static void on_answer(void *context, struct error *err, struct http_response *response)
{
    struct upload *upload = context;
    AUTO(json_tree) struct json_tree *stored = NULL;
    if (err)
        err->kind = ERROR_UNREACHABLE;
    else
        err = take_answer(upload, response, &stored);
    if (err || stored)
        upload->options.done(upload->options.context, err, stored ? json_member(&stored->root, "profile") : NULL);
}

static void describe(const struct upload_options *options, int64_t size, struct digest digest, struct buffer *out)
{
    struct json json = {out};
    json_open(&json, '{');
    json_integer_member(&json, "size", size);
    json_put_text(&json, "sha256", crypto_hex(digest).text);
    json_put_text(&json, "name", options->name);
    json_put_fields(&json, "labels", options->labels);
    json_put_text(&json, "schedule", options->schedule);
    if (options->order)
        json_integer_member(&json, "order", options->order);
    json_close(&json, '}');
}

struct error *upload_start(struct hub_client *client, const struct upload_options *options, struct upload **out)
{
    struct stat status;
    struct digest digest;
    if (fstat(options->fd, &status) != 0)
        return error_errno(ERROR_INPUT, errno, "cannot read %s", options->name);
    int errnum = crypto_sha256_file(options->fd, 0, (uint64_t)status.st_size, &digest);
    if (errnum)
        return error_errno(ERROR_INPUT, errnum, "cannot read %s", options->name);
    struct upload *upload = NEW(struct upload);
    *upload = (struct upload){client, *options, .size = status.st_size};
    describe(options, upload->size, digest, &upload->description);
    announce(upload);
    *out = upload;
    return NULL;
}

void upload_destroy(struct upload *upload)
{
    if (!upload)
        return;
    http_call_destroy(upload->call);
    buffer_deinit(&upload->description);
    free(upload);
}
