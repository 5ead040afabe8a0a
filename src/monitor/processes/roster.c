#include "monitor/processes/roster.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "monitor/processes/scout.h"
#include "net/folder.h"
#include "target/ipc.h"
#include "target/relay.h"

#define TICK_NS NS_PER_SECOND
// For which a request waits for a newcomer's answer.
#define PATIENCE_NS (3 * NS_PER_SECOND)
// After which a runtime that has not connected again is taken to have ended.
#define SILENCE_NS (15 * NS_PER_SECOND)

struct member {
    struct roster *roster;
    struct subject *subject;
    int64_t came_ns, heard_ns;
    bool is_asked;
    bool must_ask; // again
};

struct roster {
    struct loop *loop;
    struct roster_listener listener;
    ARRAY(struct member *) members;
    struct watch *tick;
    struct scout scout;
    struct port *port;
    char *port_path, *port_folder;
};

static void on_answer(void *context, struct error *err, struct reply *reply)
{
    struct member *member = context;
    struct subject *subject = member->subject;
    const struct roster_listener *listener = &member->roster->listener;
    AUTO(error) struct error *failure = subject_learn(subject, err, reply);
    member->is_asked = false;
    member->must_ask = failure || subject->is_held;
    subject->is_known |= !failure;
    if (failure)
        subject_resume(subject);
    else
        listener->learned(listener->context, subject);
}

static void ask(struct member *member)
{
    SCOPED(buffer) struct buffer message = {0};
    ipc_process_info(&message);
    member->is_asked = true;
    channel_call(member->subject->runtime.channel, &message, SUBJECT_TIMEOUT_NS, on_answer, member);
}

static struct subject *admit(struct roster *roster, struct channel *channel, struct process *process)
{
    struct member *member = *array_push(&roster->members) = NEW(struct member);
    int64_t now_ns = clock_monotonic_ns();
    *member = (struct member){roster, subject_create(roster->loop, channel, process), now_ns, now_ns};
    ask(member);
    return member->subject;
}

static void dismiss(struct member *member)
{
    struct subject *subject = member->subject;
    const struct roster_listener *listener = &member->roster->listener;
    subject->has_left = true;
    channel_cancel(subject->runtime.channel, member);
    if (subject->is_known)
        listener->left(listener->context, subject);
    subject_release(subject);
    free(member);
}

static bool has_ended(struct member *member)
{
    const struct subject *subject = member->subject;
    const struct channel *channel = subject->runtime.channel;
    if (subject->runtime.process.pid)
        return !process_stat(&subject->runtime.process, &(struct task_stat){0}) || channel_is_abandoned(channel);
    if (!subject->port) {
        AUTO_CLOSE int connection = endpoint_connect(channel_endpoint(channel));
        return connection < 0 && errno == ECONNREFUSED;
    }
    if (channel_is_offered(channel) || (subject->relay && relay_is_busy(subject->relay)))
        member->heard_ns = clock_monotonic_ns();
    return channel_is_abandoned(channel) || clock_monotonic_ns() - member->heard_ns > SILENCE_NS;
}

void roster_refresh(struct roster *roster)
{
    for (size_t i = 0; i < roster->members.count;) {
        struct member **place = &roster->members.items[i], *member = *place;
        if (has_ended(member)) {
            memmove((void *)place, (void *)(place + 1), (--roster->members.count - i) * sizeof(struct member *));
            dismiss(member);
        } else {
            i++;
        }
    }
    if (!roster->port)
        scout_look(&roster->scout);
}

static void on_tick(void *context)
{
    struct roster *roster = context;
    roster_refresh(roster);
    array_each (member, &roster->members)
        if ((*member)->must_ask && !(*member)->is_asked && !(*member)->subject->is_held &&
            clock_monotonic_ns() - (*member)->came_ns > TICK_NS)
            ask(*member);
}

static bool knows(void *context, pid_t pid)
{
    array_each (member, &((struct roster *)context)->members)
        if ((*member)->subject->runtime.process.pid == pid)
            return true;
    return false;
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void on_found(void *context, struct candidate *candidate)
{
    struct roster *roster = context;
    array_each (member, &roster->members)
        if (is_same_file(channel_endpoint((*member)->subject->runtime.channel)->file, candidate->endpoint.file))
            return;
    admit(roster, channel_create(roster->loop, candidate->endpoint), &candidate->process);
    candidate->endpoint = ENDPOINT_NONE;
}

static bool on_connected(void *context, struct channel *channel, pid_t pid)
{
    struct roster *roster = context;
    struct process process = {0};
    if (pid)
        process_init(&process, pid);
    struct subject *subject = admit(roster, channel, &process);
    subject->port = roster->port;
    subject->port_folder = roster->port_folder;
    subject->is_held = true;
    return true;
}

static struct error *open_port(struct roster *roster, const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    roster->port_folder = xstrdup(dirname(copy));
    folder_make(roster->port_folder, 0777);
    int listener = -1;
    TRY(port_listen(path, &listener));
    roster->port_path = xstrdup(path);
    roster->port = port_create(roster->loop, listener, on_connected, roster);
    return NULL;
}

struct error *roster_create(struct loop *loop, const char *port_path, const struct roster_listener *listener,
                            struct roster **out)
{
    struct roster *roster = NEW(struct roster);
    *roster = (struct roster){
        .loop = loop,
        .listener = *listener,
        .tick = watch_period(loop, TICK_NS, on_tick, roster),
        .scout = {{roster, knows, on_found, listener->messenger}},
    };
    struct error *err = port_path ? open_port(roster, port_path) : NULL;
    if (err)
        roster_destroy(roster);
    else
        *out = roster;
    return err;
}

void roster_destroy(struct roster *roster)
{
    if (!roster)
        return;
    array_each (member, &roster->members)
        dismiss(*member);
    array_deinit(&roster->members);
    watch_destroy(roster->tick);
    scout_deinit(&roster->scout);
    port_destroy(roster->port);
    if (roster->port_path)
        unlink(roster->port_path);
    free(roster->port_path);
    free(roster->port_folder);
    free(roster);
}

bool roster_awaits_answer(const struct roster *roster)
{
    array_each (member, &roster->members)
        if (!(*member)->subject->is_known && (*member)->is_asked &&
            clock_monotonic_ns() - (*member)->came_ns < PATIENCE_NS)
            return true;
    return false;
}

struct subject *roster_next(const struct roster *roster, size_t *position)
{
    while (*position < roster->members.count) {
        struct subject *subject = roster->members.items[(*position)++]->subject;
        if (subject->is_known)
            return subject;
    }
    return NULL;
}
