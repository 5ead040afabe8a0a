#include "jobs/top.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/show.h"
#include "cli/target_options.h"
#include "cli/terminal.h"
#include "render/live/top_screen.h"

#define WINDOW_NS (5 * NS_PER_SECOND)

struct top_args {
    struct target_args target;
    struct top_options top;
    struct show_args show;
    int64_t duration_ns;
};

#define FIELD(name) offsetof(struct top_args, name)

static const struct option_spec options[] = {
    {"window", 0, OPTION_DURATION, FIELD(top.window_ns), "DURATION", "the time over which methods are summed (5s)"},
    {"duration", 0, OPTION_DURATION, FIELD(duration_ns), "DURATION",
     "end after this long; without a terminal, after one window"},
    {"sampler", 0, OPTION_CHOICE, FIELD(top.sampler), NULL, "as for trace collect", .choices = sampler_names},
    {"frequency", 0, OPTION_INTEGER, FIELD(top.frequency_hz), "HZ",
     "the kernel's samples for each second of CPU time (99)", .min = 1, .max = 10000},
    {0},
};

enum panel { PANEL_METHODS, PANEL_THREADS, PANEL_MEMORY, PANELS };

struct display {
    struct loop *loop;
    const struct top_args *args;
    struct top *top;
    const struct process *process;
    bool wants_screen, paused, stopping;
    struct terminal *terminal;
    enum panel panel;
    int64_t seconds;
    struct vitals vitals; // as they are shown
    const struct report *hottest;
    struct error *outcome;
};

static void display_deinit(struct display *display)
{
    terminal_destroy(display->terminal);
    top_destroy(display->top);
}

static void deliver(void *context, enum message_kind kind, const char *text)
{
    struct display *display = context;
    if (display->terminal)
        terminal_tell(display->terminal, kind, text);
    else
        console_deliver(NULL, kind, text);
}

static void draw_heading(const struct display *display, struct screen *screen)
{
    const struct process *process = display->process;
    screen_put(screen, INK_BOLD, "%s", process->name);
    screen_put(screen, INK_PLAIN, "  pid %d  .NET %s", process->pid, process->runtime ? process->runtime : "");
    if (process->pid)
        screen_put(screen, INK_PLAIN, "  up %s",
                   format_duration(process_age_ns(process) / NS_PER_SECOND * NS_PER_SECOND).text);
    screen_put_right(screen, INK_ALARM, screen->width,
                     display->stopping ? "Stopping"
                     : display->paused ? "Paused"
                                       : "");
    screen_next_line(screen);
}

static void draw(void *context, struct screen *screen)
{
    struct display *display = context;
    const struct summary_field *source = display->hottest ? report_find_field(display->hottest, "source") : NULL;
    AUTO_FREE char *title = xasprintf("%s, last %g s (%s)", display->panel == PANEL_THREADS ? "Threads" : "Methods",
                                      (double)display->args->top.window_ns / 1e9,
                                      source && source->value.kind == VALUE_TEXT ? source->value.text : "CPU");
    draw_heading(display, screen);
    top_draw_vitals(&display->vitals, screen);
    screen_next_line(screen);
    if (display->panel == PANEL_MEMORY)
        top_draw_memory(&display->vitals, screen, 1);
    else
        top_draw_hottest(display->hottest, title, screen, 1);
    screen_skip_to_last(screen, 1);
    screen_put(screen, INK_FAINT, "m methods  t threads  u memory  p %s  s save the last minute  q quit",
               display->paused ? "resume" : "pause");
}

static void refresh(struct display *display)
{
    if (!display->paused)
        display->vitals = *top_vitals(display->top);
    if (display->panel != PANEL_MEMORY)
        display->hottest = top_hottest(display->top, display->panel == PANEL_THREADS ? GROUP_THREAD : GROUP_METHOD);
}

static void stop(struct display *display)
{
    display->stopping = true;
    top_stop(display->top);
}

static void save(struct display *display)
{
    AUTO_FREE char *path = NULL;
    AUTO(error) struct error *err = top_save(display->top, &path);
    AUTO_FREE char *message = err ? error_describe(err) : xasprintf("Saved. Next: clrlens report %s", path);
    deliver(display, err ? MESSAGE_WARNING : MESSAGE_NOTE, message);
}

static void on_key(void *context, int key)
{
    struct display *display = context;
    enum panel panel = key == 'm'   ? PANEL_METHODS
                       : key == 't' ? PANEL_THREADS
                       : key == 'u' ? PANEL_MEMORY
                                    : display->panel;
    panel = key == '\t' ? (panel + 1) % PANELS : panel;
    if (key == 'q')
        stop(display);
    else if (key == 's')
        save(display);
    else if (key == 'p' || key == ' ' || key == 'r')
        display->paused = key != 'r' && !display->paused;
    if (panel != display->panel) {
        display->panel = panel;
        refresh(display);
    }
}

static void on_started(void *context, const struct process *process)
{
    struct display *display = context;
    display->process = process;
    if (display->wants_screen)
        display->terminal = terminal_create(display->loop, &(struct terminal_listener){display, draw, on_key});
}

static void on_beat(void *context)
{
    struct display *display = context;
    const struct top_args *args = display->args;
    int64_t duration_ns = args->duration_ns || display->terminal ? args->duration_ns : args->top.window_ns;
    if (display->terminal && !display->paused) {
        refresh(display);
        terminal_redraw(display->terminal);
    }
    if (duration_ns && ++display->seconds * NS_PER_SECOND >= duration_ns)
        stop(display);
}

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    stop(context);
}

static void on_abort(void *context)
{
    top_abort(((struct display *)context)->top);
}

static void on_done(void *context, struct error *err)
{
    struct display *display = context;
    display->outcome = err;
    loop_quit(display->loop);
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct top_args *args = arguments;
    TRY(target_args_resolve(&args->target, call, &args->top.target));
    if (call->operands.count)
        TRY(target_take_operand(call->operands.items[0], &args->top.target));
    if (args->top.window_ns < NS_PER_SECOND || args->top.window_ns > TOP_KEPT_NS)
        return error_create(ERROR_INPUT, "--window must be from a second to a minute");

    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    bool wants_screen = args->show.format == SHOW_TEXT && !args->show.output && terminal_is_available();
    SCOPED(display) struct display display = {loop, args, .wants_screen = wants_screen};
    AUTO(interrupts)
    struct interrupts *interrupts =
        interrupts_create(loop, false, &(struct interrupt_listener){&display, on_stop, on_abort});
    TRY(top_create(loop, &args->top,
                   &(struct top_listener){&display, on_started, on_beat, on_done, {deliver, &display}}, &display.top));
    loop_run(loop);
    if (display.outcome || wants_screen || !display.process)
        return display.outcome;
    AUTO(report) struct report *report = top_report(top_vitals(display.top), top_hottest(display.top, GROUP_METHOD));
    return show_report(report, &args->show);
}

const struct command top_command = {
    .name = "top",
    .summary = "watch a process's health and its hottest methods, live",
    .operands = "[PID|NAME]",
    .max_operands = 1,
    .groups = (const struct option_group[]){{"Process", target_options, FIELD(target)},
                                            {"Options", options},
                                            {"Without a terminal, it prints one report", show_options, FIELD(show)},
                                            {0}},
    .details = "Keys: m methods, t threads, u where memory goes, p pause, s save the last minute as a trace, q quit.\n"
               "\n"
               "  clrlens top Orders.Api\n",
    .args_size = sizeof(struct top_args),
    .defaults = &(const struct top_args){.target = TARGET_ARGS_DEFAULTS, .top.window_ns = WINDOW_NS},
    .run = run,
};
