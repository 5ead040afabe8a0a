#include "jobs/heap_file.h"

#include "base/file.h"
#include "base/text.h"
#include "decode/heap_walk.h"
#include "formats/detect.h"
#include "formats/gcdump.h"
#include "formats/nettrace_parser.h"
#include "inspect/graph.h"

static struct error *read_nettrace(struct input *input, struct heap_graph **out)
{
    AUTO(nettrace_parser) struct nettrace_parser *parser = NULL;
    AUTO(trace) struct trace *trace = trace_create();
    struct heap_walk *walk = heap_walk_listen(trace);
    struct event_sink sink = trace_sink(trace);
    parser = nettrace_parser_create(&sink);
    nettrace_parser_tolerate_damage(parser);
    for (struct cursor bytes = input_read(input); cursor_left(&bytes); bytes = input_read(input))
        TRY(nettrace_parser_feed(parser, bytes.at, cursor_left(&bytes)));
    nettrace_parser_finish(parser);
    trace_finish(trace);

    struct error *err = heap_walk_finish(walk, out);
    if (err)
        return error_hint(err, "take a snapshot with `clrlens gcdump collect -p PID`");
    if (nettrace_parser_progress(parser)->damaged_places && heap_is_complete(*out))
        heap_graph_notice(*out, WARNING_INCOMPLETE, "the trace is damaged, so roots and names may be missing");
    return NULL;
}

static struct error *read_dump(struct input *input, const struct clr_options *dump, struct heap_graph **out)
{
    struct clr *clr;
    TRY(clr_open_input(input, dump, &clr));
    return clr_into_graph(clr, out);
}

struct error *heap_file_refuse_dump_options(const struct clr_options *dump, const char *name)
{
    if (!dump->sysroot && !dump->dac)
        return NULL;
    return error_create(ERROR_INPUT, "%s is for a dump, and %s is none", dump->dac ? "--dac" : "--sysroot", name);
}

struct error *heap_file_read(struct input *input, const struct clr_options *dump, struct heap_graph **out)
{
    const struct input_format *format;
    TRY(format_detect(input, &format));
    if (format == &core_input)
        return read_dump(input, dump, out);
    TRY(heap_file_refuse_dump_options(dump, input_name(input)));
    struct error *err = format->read_heap           ? format->read_heap(input, out)
                        : format == &nettrace_input ? read_nettrace(input, out)
                                                    : error_create(ERROR_INPUT, "it is no .gcdump and no .nettrace");
    return error_wrap(err, "cannot read a heap snapshot from %s", input_name(input));
}

struct error *heap_file_load(const char *path, const struct clr_options *dump, struct heap_graph **out)
{
    AUTO(input) struct input *input = NULL;
    TRY(input_open(path, &input));
    return heap_file_read(input, dump, out);
}

struct error *heap_file_create(const char *path, struct output **out)
{
    AUTO(output) struct output *output = NULL;
    TRY(output_open(path, &output));
    if (output_terminal_width(output))
        return error_hint(error_create(ERROR_INPUT, "a snapshot is binary, and a terminal cannot show it"),
                          "name a file with --output");
    *out = STEAL(output);
    return NULL;
}

struct error *heap_file_write(const struct heap_graph *graph, struct output *output)
{
    TRY(gcdump_write(graph, output));
    return output_commit(output);
}

char *heap_file_name(const char *path)
{
    AUTO_FREE char *plain = xstrndup(path, output_uncompressed_length(path));
    if (file_is_stream(path) || text_has_extension(plain, ".gcdump"))
        return xstrdup(path);
    return xasprintf("%s.gcdump%s", plain, path + strlen(plain));
}
