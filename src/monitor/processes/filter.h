// The filters by which settings choose processes.
#pragma once
#include "monitor/processes/subject.h"
#include "monitor/settings/settings.h"

extern const struct setting_spec filter_settings[];

// What filter_settings cannot say: that it has one of its two forms.
struct error *filter_check(const struct setting *filter);

bool filter_matches(const struct setting *filter, const struct subject *subject);

// Whether each of a list matches. `filters` may be NULL.
bool filters_match(const struct setting *filters, const struct subject *subject);
