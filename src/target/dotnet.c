#include "target/dotnet.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "target/mappings.h"
#include "target/root.h"

static bool is_one_of(const char *word, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(word, choices[i]))
            return true;
    return false;
}

// Anyone may read the names of threads, and from .NET 5 on the runtime names its own.
static bool has_runtime_thread(const struct process *process)
{
    enum { EARLY_THREADS = 12 };
    AUTO_FREE char *path = xasprintf("/proc/%d/task", process->pid);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    SCOPED(buffer) struct buffer text = {0};
    bool found = false;
    const struct dirent *entry;
    for (int i = 0; i < EARLY_THREADS && !found && (entry = readdir(threads)); i++) {
        AUTO_FREE char *file = xasprintf("%s/comm", entry->d_name);
        found = procfs_read(dirfd(threads), file, &text) && text_starts_with(text.data, ".NET ");
    }
    closedir(threads);
    return found;
}

static void take_version(struct process *process, const char *library)
{
    static const char framework[] = "/Microsoft.NETCore.App/";
    const char *folder = strstr(library, framework);
    if (folder && !process->runtime)
        process->runtime = xstrndup(folder + strlen(framework), strcspn(folder + strlen(framework), "/"));
}

// It is enough that the table of the sections' names has that one.
bool dotnet_is_aot(const struct process *process)
{
    AUTO_CLOSE int fd = process_open(process, "exe", O_RDONLY);
    Elf64_Ehdr header;
    Elf64_Shdr table;
    char names[4096];
    return fd >= 0 && root_read_at(&fd, 0, &header, sizeof header) &&
           root_read_at(&fd, header.e_shoff + header.e_shstrndx * sizeof table, &table, sizeof table) &&
           table.sh_size <= sizeof names && root_read_at(&fd, table.sh_offset, names, table.sh_size) &&
           memmem(names, table.sh_size, DOTNET_AOT_SECTION, sizeof DOTNET_AOT_SECTION);
}

bool dotnet_detect(struct process *process)
{
    SCOPED(mappings) struct mappings mappings;
    if (!mappings_init(&mappings, process))
        return text_equal(text_basename(process->program), "dotnet") || has_runtime_thread(process);

    for (struct mapping mapping; mappings_next(&mappings, &mapping);) {
        if (mapping.executable && strstr(mapping.path, "/libcoreclr.so")) {
            take_version(process, mapping.path);
            return true;
        }
    }
    return has_runtime_thread(process) || dotnet_is_aot(process); // the runtime may be inside the program
}

bool dotnet_is_sdk_tool(const struct process *process)
{
    // These also come in packages, from outside the SDK's folder.
    static const char *const tools[] = {
        "dotnet",         "MSBuild",       "csc",          "vbc",    "fsc",       "VBCSCompiler", "rzc",
        "vstest.console", "datacollector", "dotnet-watch", "illink", "crossgen2", "ilc",
    };
    if (text_equal(process->name, "testhost"))
        return false;
    const char *folder = strstr(process->entry, "/sdk/");
    return is_one_of(process->name, tools, COUNT_OF(tools)) || (folder && isdigit((unsigned char)folder[5]));
}

bool dotnet_command_is_sdk_work(char *const *command)
{
    static const char *const verbs[] = {"build", "clean", "format", "msbuild", "new", "pack", "publish", "restore"};
    return text_equal(text_basename(command[0]), "dotnet") && command[1] &&
           is_one_of(command[1], verbs, COUNT_OF(verbs));
}

const char *dotnet_disabling_variable(const struct process *process)
{
    static const char *const switches[] = {"DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC",
                                           "COMPlus_EnableDiagnostics", "COMPlus_EnableDiagnostics_IPC"};
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        AUTO_FREE char *value = process_getenv(process, switches[i]);
        if (value && text_equal(value, "0"))
            return switches[i];
    }
    return NULL;
}
