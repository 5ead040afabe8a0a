#include "cli/access.h"

#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

const struct option_spec access_options[] = {
    {"token-file", 0, OPTION_TEXT, offsetof(struct access_args, token_file), "FILE",
     "holds the token, in place of CLRLENS_TOKEN"},
    {"ca", 0, OPTION_TEXT, offsetof(struct access_args, ca_path), "FILE", "trust this certificate or authority"},
    {"pin", 0, OPTION_TEXT, offsetof(struct access_args, pin), "SHA256", "trust the certificate with this fingerprint"},
    {0},
};

static char *behind(char *text, const char *prefix)
{
    return text_trim(strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text);
}

struct error *access_read_secret(const char *option, const char *path, const char *variable_name, char **out)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *variable = getenv(variable_name), *source = path ? path : variable_name;
    int errnum = path ? file_read_whole(path, 64 * KIB, &text) : 0;
    if (errnum) // without the name, in case the token itself was given in its place
        return error_errno(ERROR_INPUT, errnum, "cannot read the file that %s names", option);
    if (!path && variable)
        buffer_puts(&text, variable);

    // A token is ASCII, so this is all that it takes to read one that was saved as UTF-16, or with a byte-order mark.
    SCOPED(buffer) struct buffer plain = {0};
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] && (unsigned char)text.data[i] < 0x80)
            buffer_put_char(&plain, strchr("\r\n\t", text.data[i]) ? ' ' : text.data[i]);
    buffer_text(&plain);
    const char *token = behind(behind(text_trim(plain.data), "Authorization:"), "Bearer ");
    if (strchr(token, ' ') || (path && !*token))
        return error_hint(error_create(ERROR_INPUT, "%s does not hold one token", source),
                          "keep only what follows `Bearer`");
    *out = *token ? xstrdup(token) : NULL;
    return NULL;
}

struct error *access_read_token(const struct access_args *args, char **out)
{
    return access_read_secret("--token-file", args->token_file, "CLRLENS_TOKEN", out);
}
