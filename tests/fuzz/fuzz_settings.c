// The monitor's settings through all their checks, and the same bytes as a command's arguments and as a glob.
#include "monitor/config.h"
#include "monitor/rules/sensor.h"
#include "monitor/rules/tokens.h"
#include "monitor/settings/show.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(buffer) struct buffer out = {0};
    AUTO_FREE char *text = xstrndup((const char *)data, strnlen((const char *)data, MIN_OF(size, 200)));
    for (const char *at = text; arguments_next(&at, &out);)
        path_matches(buffer_text(&out), at);

    AUTO(settings) struct settings *settings = settings_create();
    AUTO(error) struct error *err = settings_add_json(settings, data, size, "the input");
    if (err)
        return 0;
    struct config *config = NULL;
    err = config_create(STEAL(settings), &(struct messenger){0}, &config);
    settings_show(config->settings, (struct settings_style){.with_sources = true}, &out);
    config_release(config);
    return 0;
}
