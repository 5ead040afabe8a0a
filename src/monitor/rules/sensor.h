// Decides one rule's trigger from what it is shown. It knows no clock and no process.
#pragma once
#include "base/map.h"
#include "model/reading.h"
#include "monitor/rules/plan.h"
#include "monitor/watch/request_watch.h"

// The caller sets `plan`, and zeroes the rest.
struct sensor {
    const struct trigger_plan *plan;
    struct map held;          // series -> for how long it has been beyond its threshold
    ARRAY(struct mark) marks; // within the window
    double sum;               // of the marks
    struct map running;       // request -> when it began
};

void sensor_deinit(struct sensor *sensor);

// Forgets what it has counted. A request that is still running is not counted again.
void sensor_reset(struct sensor *sensor);

// Each returns whether the trigger fires. It then starts from nothing.
bool sensor_take_reading(struct sensor *sensor, const struct reading *reading, int64_t now_ns);
bool sensor_take_request(struct sensor *sensor, const struct web_request *request, int64_t now_ns);
bool sensor_take_time(struct sensor *sensor, int64_t now_ns); // by which a request that hangs becomes slow

void sensor_forget_requests(struct sensor *sensor);

// `*` is anything within a segment, and `**/` any number of whole segments. The case of letters does not matter.
bool path_matches(const char *glob, const char *path);
