// The server's side of net/tls.h.
#include "net/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/units.h"
#include "net/crypto.h"
#include "net/folder.h"

enum { SECONDS_PER_DAY = 86400, SELF_MADE_DAYS = 3650 };

struct tls_identity {
    SSL_CTX *context;
    X509 *certificate;
    STACK_OF(X509) * chain;
    EVP_PKEY *key;
    struct digest_text pin;
};

static struct error *seal(struct tls_identity *identity)
{
    SSL_CTX *context = identity->context = SSL_CTX_new(TLS_server_method());
    struct digest digest;
    if (!context || !X509_digest(identity->certificate, EVP_sha256(), digest.bytes, NULL) ||
        SSL_CTX_use_cert_and_key(context, identity->certificate, identity->key, identity->chain, 1) != 1)
        return tls_error(ERROR_INPUT, "the certificate and the key cannot be used together");
    identity->pin = crypto_hex(digest);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); // a cache would grow with every client
    SSL_CTX_set_num_tickets(context, 0);
    return NULL;
}

static struct error *read_file(const char *path, struct buffer *out)
{
    int errnum = file_read_whole(path, MIB, out);
    return errnum ? error_errno(ERROR_INPUT, errnum, "cannot read %s", path) : NULL;
}

static BIO *stream_over(struct buffer *bytes)
{
    return BIO_new_mem_buf(buffer_text(bytes), (int)bytes->size);
}

static struct error *take_pkcs12(struct tls_identity *identity, PKCS12 *bundle, const char *password)
{
    bool opened = PKCS12_parse(bundle, password, &identity->key, &identity->certificate, &identity->chain);
    PKCS12_free(bundle);
    if (!opened)
        return error_hint(tls_error(ERROR_INPUT, "cannot open it as PKCS#12"),
                          "check its password; if it is encrypted with RC2, export it again with AES");
    return identity->key && identity->certificate ? NULL : error_create(ERROR_INPUT, "it lacks a certificate or a key");
}

static struct error *take_certificates(struct tls_identity *identity, struct buffer *bytes)
{
    BIO *stream = stream_over(bytes);
    identity->certificate = PEM_read_bio_X509(stream, NULL, NULL, NULL);
    identity->chain = sk_X509_new_null();
    for (X509 *next; (next = PEM_read_bio_X509(stream, NULL, NULL, NULL));)
        sk_X509_push(identity->chain, next);
    BIO_free(stream);
    const uint8_t *der = (const uint8_t *)bytes->data;
    if (!identity->certificate)
        identity->certificate = d2i_X509(NULL, &der, (long)bytes->size);
    ERR_clear_error();
    return identity->certificate ? NULL : error_create(ERROR_INPUT, "it is no certificate in PEM, DER or PKCS#12");
}

static struct error *take_key(struct tls_identity *identity, const char *path, const char *password)
{
    SCOPED(buffer) struct buffer bytes = {0};
    TRY(read_file(path, &bytes));
    BIO *stream = stream_over(&bytes);
    identity->key = PEM_read_bio_PrivateKey(stream, NULL, NULL, (void *)(password ? password : "")); // "": no prompt
    BIO_free(stream);
    ERR_clear_error();
    if (!identity->key)
        return error_hint(error_create(ERROR_INPUT, "%s holds no private key that can be read", path),
                          "name the key's PEM file, and its password if it has one");
    return NULL;
}

static struct error *take_identity(struct tls_identity *identity, const char *path, const char *key_path,
                                   const char *password)
{
    SCOPED(buffer) struct buffer bytes = {0};
    TRY(read_file(path, &bytes));
    const uint8_t *der = (const uint8_t *)buffer_text(&bytes);
    PKCS12 *bundle = d2i_PKCS12(NULL, &der, (long)bytes.size);
    if (bundle) {
        TRY(take_pkcs12(identity, bundle, password));
    } else {
        TRY(take_certificates(identity, &bytes));
        TRY(take_key(identity, key_path ? key_path : path, password));
    }
    return seal(identity);
}

struct error *tls_identity_load(const char *certificate_path, const char *key_path, const char *password,
                                struct tls_identity **out)
{
    tls_start_library();
    AUTO(tls_identity) struct tls_identity *identity = NEW(struct tls_identity);
    TRY(error_wrap(take_identity(identity, certificate_path, key_path, password), "cannot use the certificate %s",
                   certificate_path));
    *out = STEAL(identity);
    return NULL;
}

static void put_name(struct buffer *names, const char *host)
{
    struct in6_addr address;
    if (inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1)
        buffer_printf(names, ",IP:%s", host);
    else if (*host && !strpbrk(host, ", *+"))
        buffer_printf(names, ",DNS:%s", host);
}

static bool extend(X509 *certificate, int kind, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

struct error *tls_identity_make(const char *host, struct tls_identity **out)
{
    tls_start_library();
    char machine[256] = "";
    gethostname(machine, sizeof machine - 1);
    SCOPED(buffer) struct buffer names = {0};
    buffer_puts(&names, "DNS:localhost,IP:127.0.0.1,IP:::1");
    put_name(&names, machine);
    put_name(&names, host ? host : "");
    uint64_t serial;
    crypto_random(&serial, sizeof serial);

    AUTO(tls_identity) struct tls_identity *identity = NEW(struct tls_identity);
    X509 *made = identity->certificate = X509_new();
    identity->key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    if (!made || !identity->key || !X509_set_version(made, X509_VERSION_3) ||
        !ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial >> 1 | 1) ||
        !X509_gmtime_adj(X509_getm_notBefore(made), -SECONDS_PER_DAY) ||
        !X509_time_adj_ex(X509_getm_notAfter(made), SELF_MADE_DAYS, 0, NULL) ||
        !X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC, (const uint8_t *)"clrlens", -1, -1,
                                    0) ||
        !X509_set_issuer_name(made, X509_get_subject_name(made)) || !X509_set_pubkey(made, identity->key) ||
        !extend(made, NID_subject_alt_name, buffer_text(&names)) || !extend(made, NID_ext_key_usage, "serverAuth") ||
        !extend(made, NID_basic_constraints, "critical,CA:FALSE") || !X509_sign(made, identity->key, EVP_sha256()))
        return tls_error(ERROR_UNREACHABLE, "cannot make a certificate");
    TRY(seal(identity));
    *out = STEAL(identity);
    return NULL;
}

struct error *tls_identity_save(const struct tls_identity *identity, const char *path)
{
    AUTO(output) struct output *output = NULL;
    TRY(output_open(path, &output));
    BIO *stream = BIO_new(BIO_s_mem());
    bool written = stream && PEM_write_bio_X509(stream, identity->certificate) &&
                   PEM_write_bio_PrivateKey(stream, identity->key, NULL, NULL, 0, NULL, NULL);
    char *text = NULL;
    long size = written ? BIO_get_mem_data(stream, &text) : 0;
    buffer_put(&output->buffer, text, (size_t)size);
    BIO_free(stream);
    if (!written)
        return tls_error(ERROR_UNREACHABLE, "cannot encode the certificate");
    // Tokens carry its pin, so it must outlast a power cut.
    TRY(output_commit(output));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    int errnum = fd < 0 || fsync(fd) < 0 ? errno : folder_sync_around(path);
    return errnum ? file_write_error(errnum, path) : NULL;
}

void tls_identity_destroy(struct tls_identity *identity)
{
    if (!identity)
        return;
    SSL_CTX_free(identity->context);
    X509_free(identity->certificate);
    sk_X509_pop_free(identity->chain, X509_free);
    EVP_PKEY_free(identity->key);
    free(identity);
}

const char *tls_identity_pin(const struct tls_identity *identity)
{
    return identity->pin.text;
}

SSL *tls_accept(const struct tls_identity *identity)
{
    SSL *session = SSL_new(identity->context);
    if (!session)
        memory_exhausted();
    SSL_set_accept_state(session);
    return session;
}
