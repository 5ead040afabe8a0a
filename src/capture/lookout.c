#include "capture/lookout.h"

#include "base/units.h"
#include "decode/layouts.h"

static bool is_counted(const struct lookout *lookout, const struct event_type *type)
{
    return lookout->for_storms && type->known == EVENT_EXCEPTION_THROWN;
}

bool lookout_cares(const struct lookout *lookout, const struct event_type *type)
{
    return is_counted(lookout, type) || event_match_type(lookout->stopping_event, type);
}

// Events come thread by thread, so time may step back a little.
static bool begins_storm(struct lookout *lookout, const struct event *event)
{
    if (llabs(event->time_ns - lookout->window_ns) > NS_PER_SECOND) {
        lookout->window_ns = event->time_ns;
        lookout->throws = 0;
    }
    lookout->in_storm = ++lookout->throws > LOOKOUT_STORM_THROWS;
    return lookout->in_storm;
}

static bool is_stopping_event(struct lookout *lookout, const struct event *event)
{
    if (!event_match_type(lookout->stopping_event, event->type))
        return false;
    const char *missing = lookout->warned_of_field ? NULL : event_match_missing_field(lookout->stopping_event, event);
    if (missing) {
        lookout->warned_of_field = true;
        messenger_say(lookout->messenger, MESSAGE_WARNING,
                      "%s has no field '%s', so the payload filter cannot match it", event->type->name, missing);
    }
    return event_match_fields(lookout->stopping_event, event);
}

enum sighting lookout_observe(struct lookout *lookout, const struct event *event)
{
    if (is_stopping_event(lookout, event))
        return SIGHTED_STOPPING_EVENT;
    bool storm = is_counted(lookout, event->type) && !lookout->in_storm && begins_storm(lookout, event);
    return storm ? SIGHTED_STORM : SIGHTED_NOTHING;
}
