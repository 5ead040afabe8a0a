#include "target/survey.h"

#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "target/dotnet.h"
#include "target/ipc.h"
#include "target/sockets.h"

void candidate_deinit(struct candidate *candidate)
{
    process_deinit(&candidate->process);
    endpoint_deinit(&candidate->endpoint);
    error_destroy(STEAL(candidate->obstacle));
}

struct error *survey_check_running(const struct process *process)
{
    if (process->stat.state != 'T' && process->stat.state != 't')
        return NULL;
    return error_hint(error_create(ERROR_UNREACHABLE, "it is stopped by a signal or a debugger, and cannot answer"),
                      "let it go on first: kill -CONT %d", process->pid);
}

static void consider(struct survey *survey, struct process *process)
{
    struct candidate candidate = {.endpoint = ENDPOINT_NONE};
    if (!sockets_guess(process, &candidate.endpoint)) {
        if (!dotnet_detect(process))
            return;
        candidate.obstacle = sockets_find(process, &candidate.endpoint);
    }
    if (!candidate.obstacle)
        candidate.obstacle = survey_check_running(process);
    candidate.process = *process;
    *process = (struct process){0};
    *array_push(survey) = candidate;
}

static void add_foreign(void *survey, pid_t inner_pid, struct endpoint endpoint)
{
    *array_push((struct survey *)survey) = (struct candidate){{.inner_pid = inner_pid}, endpoint};
}

void survey_init(struct survey *survey)
{
    *survey = (struct survey){0};
    SCOPED(process_list) struct process_list processes;
    process_list_init(&processes);
    array_each (process, &processes)
        consider(survey, process);
    sockets_each_foreign(add_foreign, survey);
}

void survey_deinit(struct survey *survey)
{
    array_each (candidate, survey)
        candidate_deinit(candidate);
    array_deinit(survey);
}

static char *decode(struct utf16 text)
{
    struct buffer decoded = {0};
    text_put_utf16(&decoded, text);
    return buffer_detach(&decoded);
}

static void take_info(struct process *process, const struct ipc_process_info *info)
{
    if (!process->runtime && info->version.units) {
        process->runtime = decode(info->version);
        process->runtime[strcspn(process->runtime, "+")] = 0; // the commit follows
    }
    if (!process->name) {
        process->name = decode(info->entry_assembly);
        process->command = decode(info->command);
    }
}

struct error *survey_learn(struct process *process, struct error *err, const struct reply *reply)
{
    struct ipc_process_info info;
    if (!err && ipc_parse_process_info(reply->payload, &info)) {
        // A relay such as socat is at our end of the socket, and its CPU time and memory are not the runtime's.
        // In two containers, both may have the same pid; a worker's relay is its parent.
        bool may_be_relay = info.pid != (uint64_t)process->inner_pid || process->pid == getppid();
        if (process->pid && may_be_relay && !dotnet_detect(process))
            process_deinit(process);
        take_info(process, &info);
    }
    if (err && err->kind == ERROR_UNSUPPORTED) // before .NET 6
        error_destroy(STEAL(err));
    if (!process->runtime && process->pid)
        dotnet_detect(process);
    return err;
}

struct question {
    struct candidate *candidate;
    struct channel *channel;
};

static void on_answer(void *context, struct error *err, struct reply *reply)
{
    struct candidate *candidate = ((struct question *)context)->candidate;
    candidate->obstacle = survey_learn(&candidate->process, err, reply);
}

struct error *survey_ask(struct survey *survey, int64_t timeout_ns)
{
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    SCOPED(buffer) struct buffer message = {0};
    ipc_process_info(&message);

    AUTO_FREE struct question *questions = xcalloc(survey->count + 1, sizeof *questions);
    for (size_t i = 0; i < survey->count; i++) {
        struct candidate *candidate = &survey->items[i];
        if (candidate->obstacle) {
            dotnet_detect(&candidate->process);
            continue;
        }
        questions[i] = (struct question){candidate, channel_create(loop, candidate->endpoint)};
        candidate->endpoint = ENDPOINT_NONE;
        channel_call(questions[i].channel, &message, timeout_ns, on_answer, &questions[i]);
    }
    loop_run(loop);
    for (size_t i = 0; i < survey->count; i++)
        channel_destroy(questions[i].channel);
    return NULL;
}

struct error *survey_name_foreigners(struct survey *survey)
{
    SCOPED(survey) struct survey asked = {0};
    array_each (candidate, survey) {
        if (!candidate->process.pid) {
            *array_push(&asked) = *candidate;
            candidate->endpoint = ENDPOINT_NONE;
        }
    }
    TRY(survey_ask(&asked, NS_PER_SECOND));
    for (size_t i = 0; i < asked.count; i++)
        survey->items[survey->count - asked.count + i].process.name = STEAL(asked.items[i].process.name);
    return NULL;
}
