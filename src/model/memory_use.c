#include "model/memory_use.h"

const struct memory_part_name memory_part_names[MEMORY_PARTS] = {
    [MEMORY_GC_HEAP] = {"gc_heap", "GcHeapBytes", "GC heap", "objects, garbage, and room that the GC keeps"},
    [MEMORY_CODE] = {"code", "CodeBytes", "Code", "compiled methods, types, assemblies, libraries"},
    [MEMORY_STACKS] = {"thread_stacks", "StackBytes", "Thread stacks", "as deep as each has ever been"},
    [MEMORY_NATIVE] = {"native", "NativeBytes", "Other native", "malloc: the runtime, TLS, native libraries"},
    [MEMORY_MAPPED_FILES] = {"mapped_files", "MappedFileBytes", "Mapped files", "data files and shared memory"},
    [MEMORY_TMPFS] = {"tmpfs", "TmpfsBytes", "tmpfs", "files in /dev/shm or a volume in memory"},
    [MEMORY_PAGE_CACHE] = {"page_cache", "PageCacheBytes", "Page cache",
                           "files on disk; given up when memory is short"},
    [MEMORY_KERNEL] = {"kernel", "KernelBytes", "Kernel", "page tables, sockets, directory entries"},
    [MEMORY_OTHER_PROCESSES] = {"other_processes", "OtherProcessBytes", "Other processes", "in the same cgroup"},
};

uint64_t memory_use_resident(const struct memory_use *use)
{
    uint64_t bytes = 0;
    for (int part = 0; part < MEMORY_TMPFS; part++)
        bytes += use->parts[part];
    return bytes;
}
