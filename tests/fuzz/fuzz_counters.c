// The CSV and JSON of `counters collect` through their view, and the same bytes as a condition and a list of counters.
#include "capture/counters/choice.h"
#include "capture/triggers/condition.h"
#include "jobs/analyse.h"
#include "memory_file.h"
#include "render/render.h"

static void parse_options(const uint8_t *data, size_t size)
{
    enum { LONGEST_OPTION = 200 };
    AUTO_FREE char *text = xstrndup((const char *)data, strnlen((const char *)data, MIN_OF(size, LONGEST_OPTION)));
    SCOPED(conditions) struct conditions conditions = {0};
    SCOPED(counter_choice) struct counter_choice choice = {0};
    error_destroy(conditions_add(&conditions, text));
    error_destroy(counter_choice_parse(&choice, text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_options(data, size);
    AUTO(analysis) struct analysis *analysis = NULL;
    AUTO(output) struct output *out = NULL;
    AUTO(error)
    struct error *err = analysis_run(memory_file(data, size), &counters_view, &(struct view_options){0}, &analysis);
    if (err || (err = output_open("/dev/null", &out)))
        return 0;
    render_json(analysis->report, out);
    render_text(analysis->report, &(struct text_style){.width = 80}, out);
    return 0;
}
