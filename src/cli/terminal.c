#include "cli/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/interrupts.h"

// The second page, without a cursor or wrapping; and back.
#define ENTER "\033[?1049h\033[?25l\033[?7l\033[2J"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"
#define MESSAGE_NS (10 * NS_PER_SECOND)

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGALRM, SIGUSR2, SIGXCPU};

struct message {
    enum message_kind kind;
    char *text;
};

struct terminal {
    struct terminal_listener listener;
    struct termios original;
    struct watch *keyboard, *redraw, *resized, *suspended, *continued;
    bool is_taken;
    ARRAY(struct message) messages;
    int64_t told_ns;
};

bool terminal_is_available(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && interrupts_have_keyboard() && !(kind && text_equal(kind, "dumb"));
}

// If this fails the terminal has gone, and its hang-up ends us.
static void emit(const char *text)
{
    (void)file_write_all(STDOUT_FILENO, text, strlen(text));
}

// A handler has no way to the original settings, so it undoes the two that we change.
static void give_back_in_haste(void)
{
    struct termios settings;
    if (tcgetattr(STDIN_FILENO, &settings) == 0) {
        settings.c_lflag |= ICANON | ECHO;
        tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    }
    (void)!write(STDOUT_FILENO, LEAVE, sizeof LEAVE - 1);
}

static void on_fatal_signal(int number)
{
    give_back_in_haste();
    raise(number);
}

// The handler is set for as long as the terminal is taken.
static void on_quick_exit(void)
{
    struct sigaction action;
    if (sigaction(fatal_signals[0], NULL, &action) == 0 && action.sa_handler == on_fatal_signal)
        give_back_in_haste();
}

static void handle_fatal_signals(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND}, NULL);
}

static void take(void *context)
{
    struct terminal *terminal = context;
    if (!interrupts_have_keyboard()) // continued in the background
        return;
    struct termios settings = terminal->original;
    settings.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    settings.c_cc[VMIN] = 1;
    settings.c_cc[VTIME] = 0;
    handle_fatal_signals(on_fatal_signal);
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    if (!terminal->is_taken)
        emit(ENTER);
    terminal->is_taken = true;
    watch_enable(terminal->keyboard, true);
    terminal_redraw(terminal);
}

static void give_back(struct terminal *terminal)
{
    if (!terminal->is_taken)
        return;
    terminal->is_taken = false;
    watch_enable(terminal->keyboard, false);
    emit(LEAVE);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->original);
    handle_fatal_signals(SIG_DFL);
}

static void on_suspended(void *context)
{
    give_back(context);
    raise(SIGSTOP);
}

// Over the last lines, as many as it needs.
static void put_message(const struct message *message, struct screen *frame)
{
    enum { MOST_LINES = 3 };
    struct screen lines = {frame->width, MOST_LINES, frame->colour};
    for (const char *rest = message->text; *rest && lines.row < lines.height;) {
        size_t size = strlen(rest);
        if (size > lines.width && lines.row + 1 < lines.height) {
            const char *space = memrchr(rest, ' ', lines.width);
            size = space ? (size_t)(space - rest) + 1 : size;
        }
        screen_put(&lines, message->kind == MESSAGE_WARNING ? INK_ALARM : INK_BOLD, "%.*s", (int)size, rest);
        rest += size;
        lines.height = *rest ? lines.height : lines.row + 1;
        screen_next_line(&lines);
    }
    if (lines.row < frame->height) // the last line has the keys
        buffer_printf(&frame->text, "\033[%uH%s", frame->height - lines.row, buffer_text(&lines.text));
    screen_deinit(&lines);
}

static void draw(void *context)
{
    struct terminal *terminal = context;
    if (!terminal->is_taken)
        return;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    SCOPED(screen)
    struct screen screen = {size.ws_col ? size.ws_col : 80, size.ws_row ? size.ws_row : 24, console_allows_colour()};
    buffer_puts(&screen.text, "\033[H");
    terminal->listener.draw(terminal->listener.context, &screen);
    screen_skip_to_last(&screen, 0);
    if (terminal->messages.count && clock_monotonic_ns() - terminal->told_ns < MESSAGE_NS)
        put_message(&terminal->messages.items[terminal->messages.count - 1], &screen);
    emit(buffer_text(&screen.text));
}

// Moves `*at` past one key. An escape sequence that means nothing to us is 0.
static int next_key(const char **at)
{
    static const struct {
        const char *sequence;
        int key;
    } named[] = {{"\033[A", KEY_UP},   {"\033OA", KEY_UP},       {"\033[B", KEY_DOWN},
                 {"\033OB", KEY_DOWN}, {"\033[5~", KEY_PAGE_UP}, {"\033[6~", KEY_PAGE_DOWN}};
    const char *start = *at;
    if (start[0] != '\033' || (start[1] != '[' && start[1] != 'O'))
        return tolower((unsigned char)*(*at)++);
    *at += 2 + strspn(start + 2, "0123456789;");
    *at += **at != 0;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (text_starts_with(start, named[i].sequence))
            return named[i].key;
    return 0;
}

static void on_keyboard(void *context)
{
    struct terminal *terminal = context;
    char typed[256] = {0};
    ssize_t size = read(STDIN_FILENO, typed, sizeof typed - 1);
    if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN)) {
        watch_enable(terminal->keyboard, false);
        typed[0] = 'q';
    }
    terminal->told_ns = 0;
    for (const char *at = typed; *at;)
        terminal->listener.key(terminal->listener.context, next_key(&at));
    terminal_redraw(terminal);
}

struct terminal *terminal_create(struct loop *loop, const struct terminal_listener *listener)
{
    struct terminal *terminal = NEW(struct terminal);
    *terminal = (struct terminal){
        .listener = *listener,
        .keyboard = watch_readable(loop, STDIN_FILENO, on_keyboard, terminal),
        .redraw = watch_timer(loop, draw, terminal),
        .resized = watch_signal(loop, SIGWINCH, draw, terminal),
        .suspended = watch_signal(loop, SIGTSTP, on_suspended, terminal),
        .continued = watch_signal(loop, SIGCONT, take, terminal),
    };
    tcgetattr(STDIN_FILENO, &terminal->original);
    at_quick_exit(on_quick_exit);
    watch_enable(terminal->keyboard, false);
    take(terminal);
    return terminal;
}

void terminal_destroy(struct terminal *terminal)
{
    if (!terminal)
        return;
    give_back(terminal);
    watch_destroy(terminal->keyboard);
    watch_destroy(terminal->redraw);
    watch_destroy(terminal->resized);
    watch_destroy(terminal->suspended);
    watch_destroy(terminal->continued);
    array_each (message, &terminal->messages) {
        console_deliver(NULL, message->kind, message->text);
        free(message->text);
    }
    array_deinit(&terminal->messages);
    free(terminal);
}

void terminal_redraw(struct terminal *terminal)
{
    watch_schedule(terminal->redraw, 0);
}

void terminal_tell(struct terminal *terminal, enum message_kind kind, const char *text)
{
    *array_push(&terminal->messages) = (struct message){kind, xstrdup(text)};
    terminal->told_ns = clock_monotonic_ns();
    terminal_redraw(terminal);
}
