#include "fleet/hub/task.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/worker.h"

#define TIME_LIMIT_NS (600 * NS_PER_SECOND)

enum { MOST_TASKS = 64 };

struct task_file {
    const char *name, *object, *path; // one of the last two
};

struct task {
    struct hub *hub;
    struct task *next;
    enum { TASK_NEW, TASK_WAITING, TASK_RUNNING, TASK_ENDED } state;
    bool is_urgent;
    char *folder;
    struct arena arena;
    ARRAY(struct task_file) files;
    size_t placed;
    ARRAY(const char *) words;
    struct transfer *transfer;
    struct worker *worker;
    task_done *done;
    void *context;
};

struct task_queue {
    struct hub *hub;
    struct task *tasks; // oldest first
    struct watch *wake;
};

static void remove_entry(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            remove_entry(fd, entry->d_name);
    if (folder)
        closedir(folder);
    unlinkat(parent, name, folder ? AT_REMOVEDIR : 0);
}

void task_sweep(const char *folder, int64_t age_seconds)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    struct stat file;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
            fstatat(dirfd(listing), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            file.st_mtime < time(NULL) - age_seconds)
            remove_entry(dirfd(listing), entry->d_name);
    closedir(listing);
}

char *task_path(const struct task *task, const char *name)
{
    return xasprintf("%s/%s", task->folder, name);
}

static void end(struct task *task, struct error *err, int exit_code)
{
    task->state = TASK_ENDED;
    watch_schedule(task->hub->tasks->wake, 0);
    task->done(task->context, err, exit_code);
}

static void worker_ended(void *context, struct error *err, int exit_code)
{
    end(context, err, exit_code);
}

static struct error *start_worker(struct task *task)
{
    *array_push(&task->words) = NULL;
    struct worker_options options = {.arguments = task->words.items,
                                     .folder = task->folder,
                                     .memory_bytes = (uint64_t)task->hub->options.worker_memory_bytes,
                                     .time_ns = TIME_LIMIT_NS};
    return worker_create(task->hub->loop, &options, &(struct worker_listener){task, .ended = worker_ended},
                         &task->worker);
}

static transfer_done go_on;

// Links to a file, or begins to fetch it.
static struct error *place(struct task *task, const struct task_file *file)
{
    const struct hub *hub = task->hub;
    AUTO_FREE char *path = task_path(task, file->name);
    if (file->object)
        TRY(hub_check_store(hub));
    if (file->path || hub->store_folder) {
        AUTO_FREE char *source = file->path ? xstrdup(file->path) : xasprintf("%s/%s", hub->store_folder, file->object);
        return access(source, R_OK) == 0 && symlink(source, path) == 0
                   ? NULL
                   : error_errno(ERROR_UNREACHABLE, errno, "cannot open %s", source);
    }
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return file_write_error(errno, path);
    task->transfer = store_get(hub->store, hub->loop, file->object, fd, go_on, task);
    return NULL;
}

static void go_on(void *context, struct error *err, const char *location)
{
    (void)location;
    struct task *task = context;
    transfer_destroy(STEAL(task->transfer));
    while (!err && !task->transfer && task->placed < task->files.count)
        err = place(task, &task->files.items[task->placed++]);
    if (task->transfer)
        return;
    if (!err && task->words.count)
        err = start_worker(task);
    if (!task->worker)
        end(task, err, -1);
}

// One for each turn of the loop, because a task that fails at once may take others with it.
static void start_next(void *context)
{
    struct task_queue *queue = context;
    struct task *chosen = NULL;
    int64_t running = 0;
    for (const struct task *task = queue->tasks; task; task = task->next)
        running += task->state == TASK_RUNNING && task->words.count;
    for (struct task *task = queue->tasks; task; task = task->next)
        if (task->state == TASK_WAITING && (running < queue->hub->options.workers || !task->words.count) &&
            (!chosen || task->is_urgent > chosen->is_urgent))
            chosen = task;
    if (!chosen)
        return;
    watch_schedule(queue->wake, 0);
    chosen->state = TASK_RUNNING;
    go_on(chosen, mkdir(chosen->folder, 0700) == 0 ? NULL : file_write_error(errno, chosen->folder), NULL);
}

struct task_queue *task_queue_create(struct hub *hub)
{
    struct task_queue *queue = NEW(struct task_queue);
    *queue = (struct task_queue){hub, .wake = watch_timer(hub->loop, start_next, queue)};
    return queue;
}

void task_queue_destroy(struct task_queue *queue)
{
    if (queue)
        watch_destroy(queue->wake);
    free(queue);
}

size_t task_queue_length(const struct task_queue *queue)
{
    size_t length = 0;
    for (const struct task *task = queue->tasks; task; task = task->next)
        length++;
    return length;
}

bool task_queue_is_full(const struct task_queue *queue)
{
    size_t started = 0;
    for (const struct task *task = queue->tasks; task; task = task->next)
        started += task->state != TASK_NEW;
    return started >= MOST_TASKS;
}

static struct task **link_to(struct task_queue *queue, const struct task *task)
{
    struct task **link = &queue->tasks;
    while (*link != task)
        link = &(*link)->next;
    return link;
}

struct task *task_create(struct hub *hub)
{
    AUTO_FREE char *name = hub_random_text(16);
    struct task *task = *link_to(hub->tasks, NULL) = NEW(struct task);
    *task = (struct task){hub, .folder = xasprintf("%s/" TASK_FOLDER "/%s", hub->folder, name)};
    return task;
}

void task_destroy(struct task *task)
{
    if (!task)
        return;
    *link_to(task->hub->tasks, task) = task->next;
    watch_schedule(task->hub->tasks->wake, 0);
    worker_destroy(task->worker);
    transfer_destroy(task->transfer);
    remove_entry(AT_FDCWD, task->folder);
    free(task->folder);
    array_deinit(&task->files);
    array_deinit(&task->words);
    arena_deinit(&task->arena);
    free(task);
}

// No command takes the result for an option, a pid or a view, and no name that a task writes is like it.
static const char *harmless(struct task *task, const char *name)
{
    enum { LONGEST = 120 };
    size_t size = strlen(name);
    char *safe = arena_strdup(&task->arena, name + (size > LONGEST ? size - LONGEST : 0));
    for (char *at = safe; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == safe || !strchr(".-+", *at)))
            *at = '_';
    return strchr(safe, '.') ? safe : arena_printf(&task->arena, "%s.file", safe);
}

const char *task_add_profile(struct task *task, int64_t id, const char *object, const char *name)
{
    struct task_file file = {arena_printf(&task->arena, "%" PRId64 "-%s", id, harmless(task, name)),
                             .object = arena_strdup(&task->arena, object)};
    array_each (other, &task->files)
        if (text_equal(other->name, file.name)) // it is compared with itself
            return other->name;
    *array_push(&task->files) = file;
    return file.name;
}

const char *task_add_file(struct task *task, const char *path, const char *name)
{
    struct task_file file = {harmless(task, name), .path = arena_strdup(&task->arena, path)};
    *array_push(&task->files) = file;
    return file.name;
}

void task_add_words(struct task *task, ...)
{
    va_list words;
    va_start(words, task);
    for (const char *word; (word = va_arg(words, const char *));)
        *array_push(&task->words) = arena_strdup(&task->arena, word);
    va_end(words);
}

void task_start(struct task *task, bool is_urgent, task_done *done, void *context)
{
    task->state = TASK_WAITING;
    task->is_urgent = is_urgent;
    task->done = done;
    task->context = context;
    watch_schedule(task->hub->tasks->wake, 0);
}
