#include "target/choose.h"

#include "base/text.h"
#include "target/sockets.h"

#define PS_HINT "`clrlens ps` lists the .NET processes"

struct foreign_search {
    pid_t pid;
    struct endpoint endpoint;
    size_t matches;
};

static void match_foreign(void *context, pid_t inner_pid, struct endpoint endpoint)
{
    struct foreign_search *search = context;
    if (inner_pid == search->pid && !search->matches++)
        search->endpoint = endpoint;
    else
        endpoint_deinit(&endpoint);
}

// A sidecar that shares only /tmp knows the app by the pid in its socket's name. Takes over `otherwise`.
static struct error *choose_foreign(pid_t pid, struct error *otherwise, struct candidate *out)
{
    struct foreign_search search = {pid, ENDPOINT_NONE};
    sockets_each_foreign(match_foreign, &search);
    if (!search.matches)
        return otherwise;
    error_destroy(otherwise);
    candidate_deinit(out);
    *out = (struct candidate){{.inner_pid = pid}, search.endpoint};
    if (search.matches == 1)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "processes in %zu containers have the pid %d", search.matches, pid),
                      "name the socket of one: --diagnostic-port /tmp/dotnet-diagnostic-%d-KEY-socket,connect", pid);
}

static struct error *no_such_process(pid_t pid)
{
    const char *remains = sockets_has_stale(pid) ? ": it has ended, and left a stale diagnostics socket behind" : "";
    return error_hint(error_create(ERROR_UNREACHABLE, "there is no process %d%s", pid, remains), PS_HINT);
}

static struct error *cannot_reach(const struct candidate *candidate, struct error *cause)
{
    const char *name = candidate->process.name;
    return error_wrap(cause, "cannot reach process %d (%s)", candidate_pid(candidate), name ? name : "unknown");
}

// The runtime's createdump stops a process only while it writes, and it may just have let go.
static bool is_stopped_for_a_dump(const struct process *process)
{
    if (process->stat.state != 't')
        return false;
    SCOPED(buffer) struct buffer text = {0};
    pid_t pid = (pid_t)procfs_number(process_read(process, "status", &text), "TracerPid:");
    SCOPED(process) struct process tracer = {0};
    return !pid || !process_init(&tracer, pid) || process_is_named(&tracer, "createdump");
}

struct error *choose_by_pid(pid_t pid, struct candidate *out)
{
    *out = (struct candidate){.endpoint = ENDPOINT_NONE};
    if (!process_init(&out->process, pid))
        return choose_foreign(pid, no_such_process(pid), out);
    struct error *err = sockets_find(&out->process, &out->endpoint);
    if (err)
        return choose_foreign(pid, cannot_reach(out, err), out);
    return is_stopped_for_a_dump(&out->process) ? NULL : cannot_reach(out, survey_check_running(&out->process));
}

static bool matches(const struct candidate *candidate, const char *name)
{
    const struct process *process = &candidate->process;
    return !name || (process->pid ? process_is_named(process, name) : process->name && text_same(process->name, name));
}

static struct error *no_match(const struct survey *survey, const char *name)
{
    if (!name)
        return error_hint(error_create(ERROR_UNREACHABLE, "no .NET process is running"),
                          "start one, or let clrlens start it: add `-- COMMAND`");
    struct suggestion near = {.typed = name};
    array_each (candidate, survey)
        if (candidate->process.name)
            suggestion_offer(&near, candidate->process.name);
    struct error *err = error_create(ERROR_INPUT, "no .NET process is named '%s'", name);
    return near.best ? error_hint(err, "did you mean '%s'?", near.best) : error_hint(err, PS_HINT);
}

static struct error *several_match(const struct survey *survey, const char *name)
{
    SCOPED(buffer) struct buffer list = {0};
    array_each (candidate, survey)
        if (matches(candidate, name))
            buffer_printf(&list, "%s%d (%s)", list.size ? ", " : "", candidate_pid(candidate),
                          candidate->process.name ? candidate->process.name : "unknown");
    struct error *err = name ? error_create(ERROR_INPUT, "several .NET processes are named '%s': %s", name, list.data)
                             : error_create(ERROR_INPUT, "several .NET processes are running: %s", list.data);
    return error_hint(err, "choose one with --process-id");
}

struct error *choose_by_name(const char *name, struct candidate *out)
{
    *out = (struct candidate){.endpoint = ENDPOINT_NONE};
    SCOPED(survey) struct survey survey;
    survey_init(&survey);
    TRY(survey_name_foreigners(&survey));

    const struct candidate *chosen = NULL;
    array_each (candidate, &survey) {
        if (matches(candidate, name) && chosen)
            return several_match(&survey, name);
        if (matches(candidate, name))
            chosen = candidate;
    }
    return chosen ? choose_by_pid(candidate_pid(chosen), out) : no_match(&survey, name);
}
