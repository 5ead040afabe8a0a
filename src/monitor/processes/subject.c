#include "monitor/processes/subject.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "jobs/worker.h"
#include "model/payload.h"
#include "net/crypto.h"
#include "target/ipc.h"
#include "target/relay.h"
#include "target/sockets.h"
#include "target/survey.h"

struct subject *subject_create(struct loop *loop, struct channel *channel, struct process *process)
{
    struct subject *subject = NEW(struct subject);
    *subject = (struct subject){loop, {channel, *process}, .references = 1};
    *process = (struct process){0};
    return subject;
}

struct subject *subject_retain(struct subject *subject)
{
    subject->references++;
    return subject;
}

static void identity_clear(struct subject_identity *id)
{
    free(id->name);
    free(id->app);
    free(id->command);
    free(id->system);
    free(id->architecture);
    free(id->assembly);
}

void subject_release(struct subject *subject)
{
    if (!subject || --subject->references)
        return;
    relay_destroy(subject->relay);
    if (subject->port)
        port_forget(subject->port, subject->runtime.channel);
    else
        channel_destroy(subject->runtime.channel);
    process_deinit(&subject->runtime.process);
    identity_clear(&subject->id);
    free(subject);
}

static void spell_uid(const uint8_t *bytes, char out[static 37])
{
    struct guid guid;
    memcpy(guid.bytes, bytes, sizeof guid.bytes);
    SCOPED(buffer) struct buffer text = {0};
    guid_put(&text, &guid);
    snprintf(out, 37, "%s", buffer_text(&text));
}

static char *decode(struct utf16 text, const char *otherwise)
{
    struct buffer decoded = {0};
    text_put_utf16(&decoded, text);
    if (!decoded.size)
        buffer_puts(&decoded, otherwise && *otherwise ? otherwise : "unknown");
    return buffer_detach(&decoded);
}

static char *executable_name(const struct process *process, const char *command)
{
    AUTO_FREE char *first = xstrndup(command, strcspn(command, " "));
    return xstrdup(text_basename(process->program ? process->program : first));
}

static const char *own_architecture(void)
{
    struct utsname machine;
    return uname(&machine) == 0 && text_equal(machine.machine, "aarch64") ? "arm64" : "x64";
}

struct error *subject_learn(struct subject *subject, struct error *err, const struct reply *reply)
{
    struct process *process = &subject->runtime.process;
    struct ipc_process_info info = {0};
    if (!err && !ipc_parse_process_info(reply->payload, &info))
        info = (struct ipc_process_info){0};
    TRY(survey_learn(process, err, reply));
    if (!process->name)
        process_set_arguments(process, "unknown", sizeof "unknown");

    struct subject_identity *id = &subject->id;
    identity_clear(id);
    id->pid = process->pid ? process->pid : info.pid ? (pid_t)info.pid : process->inner_pid;
    if (info.cookie)
        spell_uid(info.cookie, id->uid);
    else if (!*id->uid) // .NET Core 3.1 has none
        memcpy(id->uid, crypto_random_uuid().text, sizeof id->uid);
    id->command = decode(info.command, process->command);
    id->name = executable_name(process, id->command);
    id->system = decode(info.system, "Linux");
    id->architecture = decode(info.architecture, own_architecture());
    id->assembly = decode(info.entry_assembly, process->name);
    id->app = xstrdup(process->pid ? process->name : id->assembly);
    return NULL;
}

void subject_resume(struct subject *subject)
{
    if (subject->is_held)
        runtime_resume(&subject->runtime, 0);
    subject->is_held = false;
}

// By its pid where that works, since the worker then sees the process too: its CPU time, its limits and its files.
struct error *subject_address(struct subject *subject, struct subject_address *out)
{
    if (subject->has_left)
        return error_create(ERROR_UNREACHABLE, "process %d has ended", subject->id.pid);
    const struct process *process = &subject->runtime.process;
    SCOPED(endpoint) struct endpoint own = ENDPOINT_NONE;
    if (process->pid && (!subject->port || sockets_guess(process, &own))) {
        *out = (struct subject_address){"--process-id"};
        snprintf(out->value, sizeof out->value, "%d", process->pid);
        return NULL;
    }
    if (subject->port && !subject->relay)
        TRY(relay_create(subject->loop, subject->runtime.channel, subject->port_folder, &subject->relay));
    *out = (struct subject_address){
        "--diagnostic-port",
        .passed_fd = subject->port ? relay_file(subject->relay) : channel_endpoint(subject->runtime.channel)->file,
    };
    snprintf(out->value, sizeof out->value, "/proc/self/fd/%d,connect", WORKER_PASSED_FD);
    return NULL;
}
