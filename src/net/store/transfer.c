#include "net/store/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

const char *setting_or_variable(const char *setting, const char *variable)
{
    const char *value = is_given(setting) ? setting : getenv(variable);
    return is_given(value) ? value : NULL;
}

void *store_create(size_t size, const struct store_kind *kind, const char *prefix, int64_t part_bytes)
{
    struct store *store = xcalloc(1, size);
    *store = (struct store){kind, 1, .prefix = "", .part_bytes = (uint64_t)(part_bytes ? part_bytes : 8 * MIB)};
    prefix = prefix ? prefix + strspn(prefix, "/") : "";
    if (*prefix)
        store->prefix = arena_printf(&store->arena, "%s%s", prefix, text_ends_with(prefix, "/") ? "" : "/");
    return store;
}

const char *store_keep(struct store *store, const char *text)
{
    return is_given(text) ? arena_strdup(&store->arena, text) : NULL;
}

struct error *store_open(const char *address, struct store **out)
{
    const char *scheme_end = strstr(address, "://");
    if (!scheme_end)
        return store_open_folder(&(struct folder_settings){address}, out);
    AUTO_FREE char *copy = xstrdup(scheme_end + 3);
    char *prefix = copy, *top = strsep(&prefix, "/");
    if (text_starts_with(address, "s3://")) // servers other than Amazon's seldom have a name for each bucket
        return store_open_s3(
            &(struct s3_settings){top, prefix,
                                  .path_style = setting_or_variable(getenv("AWS_ENDPOINT_URL_S3"), "AWS_ENDPOINT_URL")},
            out);
    if (text_starts_with(address, "azure://"))
        return store_open_azure(&(struct azure_settings){.container = top, .prefix = prefix}, out);
    return error_hint(
        error_create(ERROR_INPUT, "there is no store of the kind %.*s", (int)(scheme_end - address), address),
        "give a folder, s3://BUCKET/PREFIX or azure://CONTAINER/PREFIX");
}

void store_destroy(struct store *store)
{
    if (!store || --store->references)
        return;
    arena_deinit(&store->arena);
    free(store);
}

static void release(struct transfer *transfer)
{
    http_call_destroy(transfer->call);
    watch_destroy(transfer->turn);
    store_destroy(transfer->store);
    file_close(&transfer->fd);
    file_close(&transfer->stored_fd);
    fields_deinit(&transfer->metadata);
    buffer_deinit(&transfer->part_list);
    error_destroy(transfer->failure);
    free(transfer->name);
    free(transfer->content_type);
    free(transfer->location);
    free(transfer->upload_id);
    free(transfer->temporary);
    free(transfer);
}

void transfer_end(struct transfer *transfer)
{
    transfer->has_ended = true;
    watch_schedule(transfer->turn, 0);
}

struct error *transfer_succeed(struct transfer *transfer, char *location)
{
    transfer->location = location;
    transfer_end(transfer);
    return NULL;
}

static bool begin_clean_up(struct transfer *transfer)
{
    http_call_destroy(STEAL(transfer->call));
    watch_enable(transfer->turn, false);
    transfer->is_cleaning_up = true;
    return transfer->store->kind->clean_up && transfer->store->kind->clean_up(transfer);
}

static void take_outcome(struct transfer *transfer, struct error *err)
{
    if (!err)
        return;
    if (transfer->is_cleaning_up) {
        error_destroy(err);
        transfer_end(transfer);
        return;
    }
    transfer->failure = err;
    if (!begin_clean_up(transfer))
        transfer_end(transfer);
}

static void take_turn(void *context)
{
    struct transfer *transfer = context;
    if (!transfer->has_ended)
        take_outcome(transfer, transfer->step(transfer));
    else if (transfer->done)
        transfer->done(transfer->context, STEAL(transfer->failure), transfer->location);
    else
        release(transfer);
}

void transfer_continue(struct transfer *transfer, transfer_step *step)
{
    transfer->step = step;
    watch_schedule(transfer->turn, 0);
}

void transfer_give_up(struct transfer *transfer, struct error *reason)
{
    if (transfer->has_ended || transfer->is_cleaning_up)
        error_destroy(reason);
    else
        take_outcome(transfer, reason);
}

void transfer_destroy(struct transfer *transfer)
{
    if (!transfer)
        return;
    transfer->done = NULL;
    if (transfer->has_ended || !(transfer->is_cleaning_up || begin_clean_up(transfer)))
        release(transfer);
}

static void take_response(void *context, struct error *err, struct http_response *response)
{
    struct transfer *transfer = context;
    AUTO(http_call) struct http_call *call = STEAL(transfer->call);
    take_outcome(transfer, err ? err : transfer->reply(transfer, response));
}

static struct error *take_piece(void *context, const struct http_response *response, const void *data, size_t size)
{
    (void)response;
    const struct transfer *transfer = context;
    int errnum = file_write_all(transfer->fd, data, size);
    return errnum ? file_write_error(errnum, transfer->name) : NULL;
}

struct error *transfer_send(struct transfer *transfer, struct store_request *request, transfer_reply *reply)
{
    SCOPED(buffer) struct buffer url = {0};
    if (request->text)
        request->size = strlen(request->text);
    struct error *err = transfer->store->kind->sign(transfer, request, &url);
    if (!err) {
        transfer->reply = reply;
        transfer->call =
            http_call_start(transfer->loop, &(struct http_call_options){
                                                .method = request->method,
                                                .url = buffer_text(&url),
                                                .headers = &request->headers,
                                                .body = request->text,
                                                .size = request->size,
                                                .file = {!request->text, transfer->fd, request->offset},
                                                // The more has been sent, the more it is worth waiting for.
                                                .retries = transfer->is_cleaning_up ? 0
                                                           : transfer->parts        ? 5
                                                                                    : 2,
                                                .receive = text_equal(request->method, "GET") ? take_piece : NULL,
                                                .done = take_response,
                                                .context = transfer,
                                            });
    }
    fields_deinit(&request->query);
    fields_deinit(&request->headers);
    return err;
}

struct error *transfer_check(const struct http_response *response)
{
    if (response->status < 300)
        return NULL;
    struct error *err = http_response_error(response);
    err->errnum = response->status == 404 ? ENOENT : 0;
    return err;
}

uint64_t transfer_part_size(const struct transfer *transfer, unsigned max_parts)
{
    return MIN_OF(MAX_OF(transfer->store->part_bytes, transfer->size / max_parts + 1),
                  transfer->size - transfer->offset);
}

static struct error *end_get(struct transfer *transfer, const struct http_response *response)
{
    TRY(transfer_check(response));
    return transfer_succeed(transfer, NULL);
}

struct error *transfer_get_object(struct transfer *transfer)
{
    return transfer_send(transfer, &(struct store_request){"GET"}, end_get);
}

static struct error *end_delete(struct transfer *transfer, const struct http_response *response)
{
    return response->status == 404 ? transfer_succeed(transfer, NULL) : end_get(transfer, response);
}

struct error *transfer_delete_object(struct transfer *transfer)
{
    return transfer_send(transfer, &(struct store_request){"DELETE"}, end_delete);
}

static struct error *take_object(struct transfer *transfer, const char *name, int fd)
{
    if (strchr("./", *name) || strstr(name, "/.") || strstr(name, "//") || text_ends_with(name, "/"))
        return error_create(ERROR_INPUT, "'%s' cannot be the name of an object", name);
    if (fd < 0)
        return NULL;
    struct stat status;
    transfer->fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (transfer->fd < 0 || fstat(fd, &status) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot use the file for %s", name);
    transfer->size = (uint64_t)status.st_size;
    return NULL;
}

static struct transfer *begin(struct store *store, struct loop *loop, const struct store_object *object, int fd,
                              transfer_step *step, transfer_done *done, void *context)
{
    struct transfer *transfer = NEW(struct transfer);
    *transfer = (struct transfer){store,
                                  loop,
                                  done,
                                  context,
                                  xasprintf("%s%s", store->prefix, object->name),
                                  xstrdup(object->content_type ? object->content_type : "application/octet-stream"),
                                  .fd = -1,
                                  .stored_fd = -1,
                                  .turn = watch_timer(loop, take_turn, transfer)};
    store->references++;
    fields_add_all(&transfer->metadata, object->metadata);
    transfer_continue(transfer, step);
    take_outcome(transfer, take_object(transfer, object->name, fd));
    return transfer;
}

struct transfer *store_put(struct store *store, struct loop *loop, const struct store_object *object, int fd,
                           transfer_done *done, void *context)
{
    return begin(store, loop, object, fd, store->kind->put, done, context);
}

struct transfer *store_get(struct store *store, struct loop *loop, const char *name, int fd, transfer_done *done,
                           void *context)
{
    return begin(store, loop, &(struct store_object){name}, fd, store->kind->get, done, context);
}

struct transfer *store_delete(struct store *store, struct loop *loop, const char *name, transfer_done *done,
                              void *context)
{
    return begin(store, loop, &(struct store_object){name}, -1, store->kind->remove, done, context);
}
