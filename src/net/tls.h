// The two sides of TLS: who a server is, and whom a client believes. TLS 1.2 or later.
#pragma once
#include <stdbool.h>

#include "base/error.h"

// Begins every use of OpenSSL. It keeps the machine's openssl.cnf from loading modules into a static program.
void tls_start_library(void);

// OpenSSL's last complaint as the cause of `what`.
struct error *tls_error(enum error_kind kind, const char *what);

struct tls_identity;

// `certificate_path` is PEM, with any chain behind the leaf, or PKCS#12 (.pfx). `key_path` is NULL if the key is in the
// same file. `password` may be NULL.
struct error *tls_identity_load(const char *certificate_path, const char *key_path, const char *password,
                                struct tls_identity **out);

// A new self-signed certificate for localhost, this machine's name and `host`, which may be NULL.
struct error *tls_identity_make(const char *host, struct tls_identity **out);

// Writes the certificate and its key as one PEM file with mode 0600, for tls_identity_load.
struct error *tls_identity_save(const struct tls_identity *identity, const char *path);
void tls_identity_destroy(struct tls_identity *identity);
DEFINE_AUTO(tls_identity)

// The SHA-256 of the certificate in 64 hexadecimal digits: what `--pin` takes.
const char *tls_identity_pin(const struct tls_identity *identity);

struct tls_trust;

// With `pin`, the server's certificate must have that SHA-256, and nothing else about it matters. Otherwise it must be
// for the host, and lead to an authority in `ca_path`, or with neither to one of the system's (SSL_CERT_FILE,
// SSL_CERT_DIR, the usual bundles).
struct error *tls_trust_create(const char *ca_path, const char *pin, struct tls_trust **out);
void tls_trust_destroy(struct tls_trust *trust);
DEFINE_AUTO(tls_trust)

// For net/link.h. Each session keeps what it needs of its identity or trust.
struct ssl_st;
struct ssl_st *tls_accept(const struct tls_identity *identity);
struct ssl_st *tls_connect(const struct tls_trust *trust, const char *host);
void tls_release(struct ssl_st *session);

// Why the handshake or a later record failed.
struct error *tls_failure(const struct ssl_st *session);
