// Any file through any view and into any format: the unwrapping, the readers, the decoders and the renderers. The
// input's length chooses the view.
#include "jobs/analyse.h"
#include "jobs/convert.h"
#include "jobs/doctor.h"
#include "jobs/page.h"
#include "memory_file.h"
#include "render/render.h"

static void report(const char *path, const struct view *view)
{
    AUTO(analysis) struct analysis *analysis = NULL;
    AUTO(output) struct output *out = NULL;
    AUTO(error)
    struct error *err = analysis_run(path, view, &(struct view_options){.row_limit = 50, .tree = true}, &analysis);
    if (err || (err = output_open("/dev/null", &out)))
        return;
    render_json(analysis->report, out);
    render_text(analysis->report, &(struct text_style){.width = 80}, out);
}

static void page(const char *path)
{
    AUTO(output) struct output *out = NULL;
    AUTO(report) struct report *findings = NULL;
    error_destroy(doctor_examine(&(struct doctor_request){{&path, 1}}, &findings));
    AUTO(error) struct error *err = output_open("/dev/null", &out);
    if (!err)
        err = page_write_bundle(&(struct page_request){{&path, 1}, findings}, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = memory_file(data, size);
    size_t views = 0, formats = CONVERT_FORMATS;
    while (named_views[views])
        views++;
    size_t choice = size % (views + formats + 1);
    if (choice == views + formats) {
        page(path);
        return 0;
    }
    if (choice < views) {
        report(path, named_views[choice]);
        return 0;
    }
    AUTO(report) struct report *notes = NULL;
    error_destroy(convert_run(&(struct conversion){path, "/dev/null", (enum convert_format)(choice - views)}, &notes));
    return 0;
}
