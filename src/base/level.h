// How much an event matters, and how much a session asks for.
#pragma once

enum level {
    LEVEL_ALWAYS, // of an event: at any level. Of a session: every level
    LEVEL_CRITICAL,
    LEVEL_ERROR,
    LEVEL_WARNING,
    LEVEL_INFORMATIONAL,
    LEVEL_VERBOSE,
};
