#include "monitor/dispatch.h"

#include <inttypes.h>

#include "base/text.h"
#include "monitor/config.h"
#include "monitor/watch/exception_log.h"
#include "net/folder.h"

#define HOUR_NS (3600 * NS_PER_SECOND)

struct command_line {
    ARRAY(const char *) words;
    struct buffer input;
    struct arena arena;
};

static void command_line_deinit(struct command_line *line)
{
    array_deinit(&line->words);
    buffer_deinit(&line->input);
    arena_deinit(&line->arena);
}

#define ADD(line, ...) add_words(line, (const char *const[]){__VA_ARGS__, NULL})

static void add_words(struct command_line *line, const char *const *words)
{
    for (; *words; words++)
        *array_push(&line->words) = *words;
}

// The runtime writes a dump itself, so one that we cannot see needs a folder that both have.
static void spell_dump(const struct site *site, const struct order *order, struct command_line *line)
{
    const char *type = dump_types[setting_choice(order->settings, "Type", dump_types, 1)];
    ADD(line, "dump", "collect", "--output", "-", "--type", text_equal(type, "WithHeap") ? "Heap" : type);
    const struct setting *storage = setting_find(site->config->root, "Storage");
    const char *folder = setting_text(storage, "DumpTempFolder", setting_text(storage, "DefaultSharedPath", NULL));
    if (!folder && !order->subject->runtime.process.pid)
        folder = order->subject->port_folder;
    if (folder) {
        folder_make(folder, 0777);
        ADD(line, "--temp-dir", folder);
    }
}

static void spell_work(const struct site *site, const struct order *order, struct command_line *line)
{
    const struct setting *root = site->config->root;
    AUTO(settings) struct settings *all = settings_create();
    settings_copy(all, all->root, order->settings);
    settings_copy(all, settings_at(all, all->root, "GlobalCounter", NULL), setting_find(root, "GlobalCounter"));
    settings_copy(all, settings_at(all, all->root, "CollectionFilters", NULL),
                  setting_find(root, "InProcessFeatures:Exceptions:CollectionFilters"));
    if (order->rule)
        settings_set(all, "Rule", order->rule, NULL);
    setting_put_json(all->root, &(struct json){&line->input});
    buffer_put_char(&line->input, '\0');
    if (order->kind == ORDER_EXCEPTIONS)
        exception_log_put(order->subject->exceptions, &line->input);
    ADD(line, "monitor", "work", order_types[order->kind].name, "--timeout",
        arena_printf(&line->arena, "%" PRId64, SUBJECT_TIMEOUT_NS / NS_PER_SECOND));
}

// Returns whether it is `monitor work`.
static bool spell(const struct site *site, const struct order *order, struct command_line *line)
{
    const char *format = order_format(order->kind, order->settings) ? "html" : "json";
    const char *view = report_views[setting_choice(order->settings, "View", report_views, 0)];
    int64_t duration_ms = order_duration_ns(order->kind, order->settings) / NS_PER_MS;
    if (order->kind == ORDER_DUMP)
        spell_dump(site, order, line);
    else if (order->kind == ORDER_GCDUMP)
        ADD(line, "gcdump", "collect", "--output", "-");
    else if (order->kind == ORDER_DOCTOR)
        ADD(line, "doctor", "--format", format, "--duration", arena_printf(&line->arena, "%" PRId64 "ms", duration_ms));
    else if (order->kind == ORDER_REPORT && !report_view_profile(view))
        ADD(line, "report", view, "--format", format);
    else
        spell_work(site, order, line);
    return line->input.size;
}

static struct error *check_allowed(const struct site *site, const struct order *order)
{
    const char *feature = order->kind == ORDER_STACKS       ? "CallStacks"
                          : order->kind == ORDER_EXCEPTIONS ? "Exceptions"
                                                            : NULL;
    if (site->is_closing)
        return error_create(ERROR_UNREACHABLE, "the monitor is shutting down");
    if (feature && !config_allows(site->config, feature))
        return error_create(ERROR_INPUT, "the settings under InProcessFeatures turn %s off", feature);
    if (order->kind == ORDER_EXCEPTIONS && !order->subject->exceptions)
        return error_create(ERROR_UNREACHABLE, "no exceptions of process %d are being kept", order->subject->id.pid);
    return NULL;
}

int64_t dispatch_time_limit_ns(const struct order *order)
{
    int64_t duration_ns = order_duration_ns(order->kind, order->settings);
    if (!duration_ns && order_types[order->kind].is_stoppable)
        return 0;
    return duration_ns + (order->kind == ORDER_DUMP ? 6 * HOUR_NS : HOUR_NS);
}

struct error *dispatch_order(struct site *site, const struct order *order, const struct worker_listener *listener,
                             struct worker **out, bool *out_tells_start)
{
    struct subject_address address;
    TRY(check_allowed(site, order));
    TRY(subject_address(order->subject, &address));
    SCOPED(command_line) struct command_line line = {0};
    *out_tells_start = spell(site, order, &line) && order_types[order->kind].usual_seconds;
    ADD(&line, address.option, address.value);
    *array_push(&line.words) = NULL;
    struct worker_options options = {
        .arguments = line.words.items,
        .input = &line.input,
        .passed_fd = address.passed_fd,
        .memory_bytes = (uint64_t)order_types[order->kind].memory_mb * MIB,
    };
    return worker_create(site->loop, &options, listener, out);
}
