// The settings in force, as `config show` prints them: JSON that loads again.
#pragma once
#include "monitor/settings/settings.h"

struct settings_style {
    bool with_secrets; // otherwise only what settings_check has found to be public
    bool with_sources; // as comments
};

void settings_show(const struct settings *settings, struct settings_style style, struct buffer *out);
