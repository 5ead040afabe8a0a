// The client's side of net/tls.h.
#include "net/tls.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "net/crypto.h"

struct tls_trust {
    SSL_CTX *context;
    struct digest_text pin; // or empty
};

// A session's own, as its application data.
struct pins {
    struct digest_text seen, wanted;
};

static bool verify_with_bundle(X509_STORE_CTX *chain, const char *path)
{
    X509_STORE *bundle = X509_STORE_new();
    X509_STORE_CTX *again = X509_STORE_CTX_new();
    bool holds = false;
    if (bundle && again && X509_STORE_load_file(bundle, path) &&
        X509_STORE_CTX_init(again, bundle, X509_STORE_CTX_get0_cert(chain), X509_STORE_CTX_get0_untrusted(chain)) &&
        X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(again), X509_STORE_CTX_get0_param(chain))) { // the host too
        holds = X509_verify_cert(again) > 0;
        X509_STORE_CTX_set_error(chain, X509_STORE_CTX_get_error(again));
    }
    X509_STORE_CTX_free(again);
    X509_STORE_free(bundle);
    ERR_clear_error();
    return holds;
}

static int verify(X509_STORE_CTX *chain, void *bundle_path)
{
    struct pins *pins = SSL_get_app_data(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
    struct digest digest;
    if (!X509_digest(X509_STORE_CTX_get0_cert(chain), EVP_sha256(), digest.bytes, NULL))
        return 0;
    pins->seen = crypto_hex(digest);
    if (!*pins->wanted.text)
        return X509_verify_cert(chain) > 0 || (bundle_path && verify_with_bundle(chain, bundle_path));
    if (text_equal(pins->seen.text, pins->wanted.text))
        return 1;
    X509_STORE_CTX_set_error(chain, X509_V_ERR_APPLICATION_VERIFICATION);
    return 0;
}

// Also as `openssl x509 -fingerprint -sha256` prints it, and with `sha256:` before it.
static struct error *take_pin(const char *text, struct digest_text *out)
{
    const char *equals = strchr(text, '=');
    const char *at = equals ? equals + 1 : strncasecmp(text, "sha256:", 7) == 0 ? text + 7 : text;
    size_t size = 0;
    for (; *at == ':' || (isxdigit((unsigned char)*at) && size + 1 < sizeof out->text); at++)
        if (*at != ':')
            out->text[size++] = (char)tolower((unsigned char)*at);
    if (*at || size + 1 != sizeof out->text)
        return error_hint(error_create(ERROR_INPUT, "'%s' is not a SHA-256 of 64 hexadecimal digits", text),
                          "openssl x509 -noout -fingerprint -sha256 -in FILE prints a certificate's");
    return NULL;
}

// A hashed folder is read a certificate at a time, where a bundle costs megabytes. So the bundle waits for a chain that
// the folder does not know.
static void trust_system(SSL_CTX *context)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/cert.pem",
    };
    const char *bundle = getenv("SSL_CERT_FILE"), *folder = getenv("SSL_CERT_DIR");
    for (size_t i = 0; i < COUNT_OF(bundles) && (!bundle || !*bundle); i++)
        bundle = access(bundles[i], R_OK) == 0 ? bundles[i] : NULL;
    SSL_CTX_load_verify_dir(context, folder && *folder ? folder : "/etc/ssl/certs");
    SSL_CTX_set_cert_verify_callback(context, verify, (void *)bundle);
}

struct error *tls_trust_create(const char *ca_path, const char *pin, struct tls_trust **out)
{
    tls_start_library();
    AUTO(tls_trust) struct tls_trust *trust = NEW(struct tls_trust);
    trust->context = SSL_CTX_new(TLS_client_method());
    if (!trust->context)
        return tls_error(ERROR_UNREACHABLE, "cannot start TLS");
    SSL_CTX_set_min_proto_version(trust->context, TLS1_2_VERSION);
    SSL_CTX_set_verify(trust->context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(trust->context, verify, NULL);

    if (ca_path && pin)
        return error_hint(error_create(ERROR_INPUT, "--ca and --pin are two ways to trust a server"), "give one");
    if (pin) {
        TRY(take_pin(pin, &trust->pin));
    } else if (!ca_path) {
        trust_system(trust->context);
    } else if (access(ca_path, R_OK) != 0) {
        return error_errno(ERROR_INPUT, errno, "cannot read %s", ca_path);
    } else if (!SSL_CTX_load_verify_file(trust->context, ca_path)) {
        ERR_clear_error();
        return error_hint(error_create(ERROR_INPUT, "%s holds no certificate in PEM", ca_path),
                          "openssl x509 -inform der -in FILE converts a binary one");
    } else {
        // The file may be an intermediate authority, or the server's own certificate.
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(trust->context), X509_V_FLAG_PARTIAL_CHAIN);
    }
    *out = STEAL(trust);
    return NULL;
}

void tls_trust_destroy(struct tls_trust *trust)
{
    if (trust)
        SSL_CTX_free(trust->context);
    free(trust);
}

SSL *tls_connect(const struct tls_trust *trust, const char *host)
{
    SSL *session = SSL_new(trust->context);
    if (!session)
        memory_exhausted();
    struct pins *pins = NEW(struct pins);
    pins->wanted = trust->pin;
    SSL_set_app_data(session, pins);
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host)) {
        SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        if (!SSL_set1_host(session, host) || !SSL_set_tlsext_host_name(session, host))
            memory_exhausted();
    }
    SSL_set_connect_state(session);
    return session;
}

void tls_release(SSL *session)
{
    if (session)
        free(SSL_get_app_data(session));
    SSL_free(session);
}
