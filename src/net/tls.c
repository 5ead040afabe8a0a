// What both sides share. tls_identity.c is the server's side, and tls_trust.c the client's.
#include "net/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

void tls_start_library(void)
{
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

struct error *tls_error(enum error_kind kind, const char *what)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return reason ? error_create(kind, "%s: %s", what, reason) : error_create(kind, "%s", what);
}

struct error *tls_failure(const SSL *session)
{
    long verdict = SSL_get_verify_result(session);
    int reason = ERR_GET_REASON(ERR_peek_last_error());
    struct error *err = tls_error(ERROR_UNREACHABLE, "TLS failed");
    if (reason == SSL_R_WRONG_VERSION_NUMBER)
        return error_hint(err, "the server may speak plain HTTP on that port: try http://");
    if (verdict == X509_V_OK)
        return err;

    error_destroy(err);
    const char *seen = SSL_get_app_data(session); // the certificate's SHA-256, from tls_trust.c
    if (verdict == X509_V_ERR_APPLICATION_VERIFICATION)
        err = error_hint(
            error_create(ERROR_UNREACHABLE, "its certificate is not the pinned one: it has SHA-256 %s", seen),
            "a self-made certificate may change when its server restarts: see the server's log");
    else
        err = error_hint(error_create(ERROR_UNREACHABLE, "its certificate is not trusted: %s",
                                      X509_verify_cert_error_string(verdict)),
                         "give its authority with --ca FILE, or if the server's log shows the same digits, --pin %s",
                         seen);
    err->errnum = EKEYREJECTED;
    return err;
}
