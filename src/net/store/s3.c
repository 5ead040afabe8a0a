#include "net/store/s3.h"

#include "base/text.h"
#include "net/store/canonical.h"

enum { MAX_PARTS = 10000 };

static transfer_step begin_put, put_part;

static struct error *retry_put(struct transfer *transfer, const struct http_response *response)
{
    if (response->status != 409) // someone else was quicker
        TRY(error_wrap(transfer_check(response), "the bucket %s is not there, and cannot be made",
                       s3_of(transfer)->bucket));
    return begin_put(transfer);
}

static struct error *make_bucket(struct transfer *transfer)
{
    const char *region = s3_of(transfer)->region;
    AUTO_FREE char *body =
        text_equal(region, "us-east-1")
            ? xstrdup("")
            : xasprintf(
                  "<CreateBucketConfiguration><LocationConstraint>%s</LocationConstraint></CreateBucketConfiguration>",
                  region);
    transfer->has_made_container = true;
    return transfer_send(transfer, &(struct store_request){"PUT", .is_for_container = true, .text = body}, retry_put);
}

static struct error *end_put(struct transfer *transfer, const struct http_response *response)
{
    // Joining the parts can fail after the status has been sent.
    AUTO_FREE char *late_error = http_response_element(response, "Error");
    TRY(late_error ? http_response_error(response) : transfer_check(response));
    free(STEAL(transfer->upload_id));
    const struct s3_store *s3 = s3_of(transfer);
    return transfer_succeed(transfer, s3->presign_ns ? s3_presign(transfer)
                                                     : xasprintf("BucketName=%s, Key=%s", s3->bucket, transfer->name));
}

static struct error *join_parts(struct transfer *transfer)
{
    AUTO_FREE char *body =
        xasprintf("<CompleteMultipartUpload>%s</CompleteMultipartUpload>", buffer_text(&transfer->part_list));
    struct store_request request = {"POST", .text = body};
    fields_add(&request.query, "uploadId", "%s", transfer->upload_id);
    fields_add(&request.headers, "Content-Type", "application/xml");
    return transfer_send(transfer, &request, end_put);
}

static struct error *take_part(struct transfer *transfer, const struct http_response *response)
{
    TRY(transfer_check(response));
    const char *tag = fields_get(&response->headers, "ETag");
    if (!tag || strpbrk(tag, "<&"))
        return error_create(ERROR_UNREACHABLE, "the server gave part %u no valid ETag", transfer->parts);
    buffer_printf(&transfer->part_list, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>", transfer->parts,
                  tag);
    return transfer->offset < transfer->size ? put_part(transfer) : join_parts(transfer);
}

static struct error *put_part(struct transfer *transfer)
{
    struct store_request request = {"PUT", .offset = transfer->offset, .size = transfer_part_size(transfer, MAX_PARTS)};
    transfer->offset += request.size;
    fields_add(&request.query, "partNumber", "%u", ++transfer->parts);
    fields_add(&request.query, "uploadId", "%s", transfer->upload_id);
    return transfer_send(transfer, &request, take_part);
}

static bool goes_in_parts(const struct transfer *transfer)
{
    return transfer->size > transfer->store->part_bytes;
}

static struct error *take_first_reply(struct transfer *transfer, const struct http_response *response)
{
    if (response->status == 404 && !transfer->has_made_container)
        return make_bucket(transfer);
    if (!goes_in_parts(transfer))
        return end_put(transfer, response);
    TRY(transfer_check(response));
    transfer->upload_id = http_response_element(response, "UploadId");
    return transfer->upload_id ? put_part(transfer) : error_create(ERROR_UNREACHABLE, "the server gave no UploadId");
}

static struct error *begin_put(struct transfer *transfer)
{
    const struct s3_store *s3 = s3_of(transfer);
    struct store_request request = {"PUT", .size = transfer->size};
    if (goes_in_parts(transfer)) {
        request = (struct store_request){"POST"};
        fields_add(&request.query, "uploads", "%s", "");
    }
    canonical_add_header(&request.headers, "", "Content-Type", transfer->content_type);
    canonical_add_metadata(&request.headers, "x-amz-meta-", &transfer->metadata);
    if (s3->uses_kms)
        fields_add(&request.headers, "x-amz-server-side-encryption", "aws:kms");
    if (s3->uses_kms && s3->kms_key)
        canonical_add_header(&request.headers, "x-amz-", "server-side-encryption-aws-kms-key-id", s3->kms_key);
    return transfer_send(transfer, &request, take_first_reply);
}

static struct error *end_abort(struct transfer *transfer, const struct http_response *response)
{
    (void)response;
    transfer_end(transfer);
    return NULL;
}

// Parts that are never joined would be kept, and charged for.
static bool abort_upload(struct transfer *transfer)
{
    if (!transfer->upload_id)
        return false;
    struct store_request request = {"DELETE"};
    fields_add(&request.query, "uploadId", "%s", transfer->upload_id);
    AUTO(error) struct error *err = transfer_send(transfer, &request, end_abort);
    return !err;
}

const struct store_kind s3_kind = {begin_put, transfer_get_object, transfer_delete_object, s3_sign, abort_upload};
