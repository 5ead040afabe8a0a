#include "cli/line_editor.h"

#include <errno.h>
#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "net/folder.h"

enum { HISTORY_LINES = 1000 };

struct line_editor {
    EditLine *edit;
    History *history;
    char *history_path; // or NULL
    line_completer *complete;
};

static const char *prompt(EditLine *edit)
{
    (void)edit;
    return "> ";
}

// How many characters all the words begin with.
static size_t shared_start(const char *words)
{
    size_t size = strcspn(words, " ") + 1;
    for (const char *word = words; *word; word += strcspn(word, " ") + 1)
        while (strncmp(word, words, size) != 0)
            size--;
    return size;
}

static unsigned char on_tab(EditLine *edit, int key)
{
    (void)key;
    struct line_editor *editor;
    el_get(edit, EL_CLIENTDATA, &editor);
    const LineInfo *info = el_line(edit);
    AUTO_FREE char *line = xstrndup(info->buffer, (size_t)(info->cursor - info->buffer));
    SCOPED(buffer) struct buffer words = {0};
    editor->complete(line, &words);
    if (!words.size)
        return CC_ERROR;
    const char *blank = strrchr(line, ' ');
    size_t typed = strlen(blank ? blank + 1 : line), shared = shared_start(buffer_text(&words));
    if (shared <= typed) {
        fprintf(stderr, "\n%s\n", words.data);
        return CC_REDISPLAY;
    }
    words.data[shared] = 0;
    return el_insertstr(edit, words.data + typed) == 0 ? CC_REFRESH : CC_ERROR;
}

// Creates its folders. The caller frees it.
static char *history_path(const char *name)
{
    AUTO_FREE char *folder = folder_of_user("XDG_STATE_HOME", ".local/state", "clrlens");
    return folder && !folder_make(folder, S_IRWXU) ? xasprintf("%s/%s", folder, name) : NULL;
}

// Where there is no terminfo, as in a slim image, libedit complains and takes the terminal for a dumb one. That can
// still move left and right, which is enough.
static EditLine *start_editing(void)
{
    FILE *silence = fopen("/dev/null", "we");
    EditLine *edit = el_init("clrlens", stdin, stderr, silence ? silence : stderr);
    if (edit)
        el_set(edit, EL_SETFP, 2, stderr);
    if (silence)
        fclose(silence);
    return edit;
}

static void bind_keys(EditLine *edit)
{
    static const char *const keys[][2] = {
        {"^I", "complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1;5C", "em-next-word"},
    };
    el_set(edit, EL_EDITOR, "emacs");
    el_set(edit, EL_ADDFN, "complete", "complete a word", on_tab);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        el_set(edit, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(edit, NULL);
}

struct line_editor *line_editor_create(const char *name, line_completer *complete)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8")) // all our text is UTF-8
        setlocale(LC_CTYPE, "");
    struct line_editor *editor = NEW(struct line_editor);
    *editor = (struct line_editor){start_editing(), history_init(), history_path(name), complete};
    if (!editor->edit || !editor->history)
        memory_exhausted();
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    if (editor->history_path)
        history(editor->history, &event, H_LOAD, editor->history_path);
    el_set(editor->edit, EL_CLIENTDATA, editor);
    el_set(editor->edit, EL_PROMPT, prompt);
    el_set(editor->edit, EL_HIST, history, editor->history);
    el_set(editor->edit, EL_SIGNAL, 1);
    bind_keys(editor->edit);
    return editor;
}

void line_editor_destroy(struct line_editor *editor)
{
    if (!editor)
        return;
    el_end(editor->edit);
    history_end(editor->history);
    free(editor->history_path);
    free(editor);
}

static void remember(const struct line_editor *editor, const char *line)
{
    HistEvent event;
    AUTO_FREE char *copy = xstrdup(line);
    const char *entry = text_trim(copy);
    if (!*entry)
        return;
    history(editor->history, &event, H_ENTER, entry);
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = editor->history_path ? open(editor->history_path, flags, S_IRUSR | S_IWUSR) : -1;
    FILE *file = fd < 0 ? NULL : fdopen(file_steal(&fd), "w");
    if (file) {
        history(editor->history, &event, H_SAVE_FP, file);
        fclose(file);
    }
}

const char *line_editor_read(struct line_editor *editor)
{
    int size;
    const char *line = el_gets(editor->edit, &size);
    bool is_interrupted = !line && size < 0 && errno == EINTR;
    if (line)
        remember(editor, line);
    else
        fputc('\n', stderr);
    return is_interrupted ? "" : line;
}
