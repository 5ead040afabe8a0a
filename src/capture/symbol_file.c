#include "capture/symbol_file.h"

#include "base/file.h"
#include "base/text.h"
#include "target/dotnet.h"
#include "target/root.h"

#define ELF_FILE_OF(descriptor) ((struct elf_file){descriptor, root_read_at})

static void read_apart(struct symbol_file *file, const struct process *process, const char *path, size_t limit)
{
    struct elf_section link = elf_find_section(&ELF_FILE_OF(&file->fd), ".gnu_debuglink");
    if (!root_read_at(&file->fd, link.offset, file->debug_name, MIN_OF(link.size, sizeof file->debug_name - 1)) ||
        strchr(file->debug_name, '/'))
        *file->debug_name = '\0';
    AUTO_FREE char *beside = xasprintf("%.*s%s", (int)(text_basename(path) - path), path, file->debug_name);
    file->debug_fd = *file->debug_name ? root_open_mapped(process, beside) : -1;
    if (file->debug_fd >= 0 && !elf_symbols_read_apart(file->symbols, &ELF_FILE_OF(&file->debug_fd), limit))
        file_close(&file->debug_fd);
}

void symbol_file_init(struct symbol_file *file, const struct process *process, int fd, const char *path, size_t limit)
{
    *file = (struct symbol_file){fd, -1};
    error_destroy(elf_symbols_create(&ELF_FILE_OF(&file->fd), limit, &file->symbols));
    if (file->symbols) {
        file->managed = elf_find_section(&ELF_FILE_OF(&file->fd), DOTNET_AOT_SECTION);
        read_apart(file, process, path, limit);
    }
    if (!file->symbols || !elf_symbols_count(file->symbols))
        file_close(&file->fd);
}

void symbol_file_deinit(struct symbol_file *file)
{
    elf_symbols_destroy(file->symbols);
    file_close(&file->fd);
    file_close(&file->debug_fd);
}
