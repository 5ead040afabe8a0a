#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/counters_run.h"
#include "cli/terminal.h"
#include "render/compat/counter_rows.h"
#include "render/live/counter_board.h"

struct monitor_args {
    struct counters_args common;
    bool shows_deltas, abbreviates;
    enum { MONITOR_TEXT, MONITOR_JSON } format;
};

#define FIELD(name) offsetof(struct monitor_args, name)

static const char *const formats[] = {"text", "json", NULL};

static const struct option_spec display_options[] = {
    {"showDeltas", 0, OPTION_FLAG, FIELD(shows_deltas), NULL, "add each value's change since the one before",
     "show-deltas"},
    {"abbreviateLargeNumbers", 0, OPTION_FLAG, FIELD(abbreviates), NULL,
     "show 1.2e+08 on the screen; --abbreviateLargeNumbers:false shows every digit", "abbreviate-large-numbers"},
    {"format", 0, OPTION_CHOICE, FIELD(format), NULL, "json prints an object on a line for each value",
     .choices = formats},
    {0},
};

struct monitor {
    struct loop *loop;
    const struct monitor_args *args;
    struct counters_run *run;
    const struct process *process;
    struct counter_board board;
    bool wants_screen, paused;
    struct terminal *terminal; // once the counters are on
    struct buffer lines;       // without one
};

static void monitor_deinit(struct monitor *monitor)
{
    terminal_destroy(monitor->terminal);
    counter_board_deinit(&monitor->board);
    buffer_deinit(&monitor->lines);
}

static void draw(void *context, struct screen *screen)
{
    struct monitor *monitor = context;
    const char *status = monitor->paused ? "Paused" : monitor->board.rows.count ? "Running" : "Waiting for values";
    screen_put(screen, INK_BOLD, "%s", monitor->process->name);
    screen_put(screen, INK_PLAIN, "  pid %d  Status: %s", monitor->process->pid, status);
    screen_next_line(screen);
    counter_board_draw(&monitor->board, screen, 1);
    screen_put(screen, INK_FAINT, "Press p to pause, r to resume, q to quit.");
}

static void on_key(void *context, int key)
{
    enum { PAGE = 15 };
    struct monitor *monitor = context;
    unsigned *scroll = &monitor->board.scroll;
    if (key == 'q')
        counters_run_stop(monitor->run);
    else if (key == 'p' || key == 'r')
        monitor->paused = key == 'p';
    else if (key == KEY_DOWN || key == KEY_PAGE_DOWN)
        *scroll += key == KEY_DOWN ? 1 : PAGE;
    else if (key == KEY_UP || key == KEY_PAGE_UP)
        *scroll -= MIN_OF(*scroll, key == KEY_UP ? 1U : PAGE);
}

static void on_started(void *context, struct counters_run *run, const struct process *process)
{
    struct monitor *monitor = context;
    monitor->run = run;
    monitor->process = process;
    if (monitor->wants_screen)
        monitor->terminal = terminal_create(monitor->loop, &(struct terminal_listener){monitor, draw, on_key});
}

static void on_reading(void *context, const struct reading *reading)
{
    struct monitor *monitor = context;
    if (monitor->args->format == MONITOR_TEXT && !monitor->paused) {
        counter_board_add(&monitor->board, reading, monitor->terminal ? NULL : &monitor->lines);
    } else if (monitor->args->format == MONITOR_JSON && !reading->lacks_value) {
        counter_put_json(&monitor->lines, reading);
        buffer_put_char(&monitor->lines, '\n');
    }
}

// A reader that has seen enough, as `head` does, is an ordinary way to end.
static struct error *flush(void *context)
{
    struct monitor *monitor = context;
    if (monitor->terminal)
        terminal_redraw(monitor->terminal);
    int errnum = file_write_all(STDOUT_FILENO, monitor->lines.data, monitor->lines.size);
    monitor->lines.size = 0;
    if (errnum == EPIPE)
        counters_run_stop(monitor->run);
    return errnum && errnum != EPIPE ? file_write_error(errnum, "standard output") : NULL;
}

static void deliver(void *context, enum message_kind kind, const char *text)
{
    struct monitor *monitor = context;
    if (monitor->terminal)
        terminal_tell(monitor->terminal, kind, text);
    else
        console_deliver(NULL, kind, text);
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct monitor_args *args = arguments;
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    bool shares_terminal = call->program && args->common.target.spec.launch.show_output;
    SCOPED(monitor)
    struct monitor monitor = {
        .loop = loop,
        .args = args,
        .board = {args->shows_deltas, args->abbreviates},
        .wants_screen = args->format == MONITOR_TEXT && !shares_terminal && terminal_is_available(),
    };
    struct counters_consumer consumer = {
        &monitor, on_started, on_reading, flush, {deliver, &monitor}, monitor.wants_screen, .takes_stdout = true,
    };
    return counters_run(loop, &args->common, call, &consumer);
}

const struct command counters_monitor_command = {
    .name = "monitor",
    .summary = "show a process's counters as they change",
    .operands = "[PROVIDER...]",
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .groups = (const struct option_group[]){COUNTERS_GROUPS(FIELD(common)), {"Display", display_options}, {0}},
    .details = "Into a pipe or a file it prints a line for each value: time, provider, name and value, with tabs.\n"
               "\n"
               "  clrlens counters monitor -p 4312\n"
               "  clrlens counters monitor -n Orders.Api --counters 'System.Runtime[cpu-usage],MyApp.Orders'\n",
    .args_size = sizeof(struct monitor_args),
    .defaults = &(const struct monitor_args){COUNTERS_ARGS_DEFAULTS, .abbreviates = true},
    .run = run,
};
