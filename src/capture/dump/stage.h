// The file that a runtime writes its dump to. It does so itself, as its own user and in its own file system.
//
// A pipe would need no disk, but it would keep the process frozen for as long as its reader dawdles, and for ever if
// the reader were killed too early.
#pragma once
#include "capture/dump/cost.h"

struct dump_stage {
    char *path; // as the runtime sees it
    struct dump_disk disk;
    bool is_output; // the caller's own file, which only has to be renamed
    int fd;         // or -1 until dump_stage_claim has found it

    char *folder_path;
    int folder;
    struct owner owner;
    bool is_unlinked;
};

#define DUMP_STAGE_NONE ((struct dump_stage){.fd = -1, .folder = -1})

struct dump_stage_wish {
    const struct process *process;
    const char *output; // a file of ours that the runtime may fill, if it can; or NULL
    const char *folder; // the user's choice, as the process sees it; or NULL
    const struct dump_cost *cost;
    enum dump_type type;
};

// Takes the first of the usual folders that the process can write to and that has room, or else the first that it can
// write to. Where its files cannot be seen from here, a folder has to be shared, under the same path.
struct error *dump_stage_init(struct dump_stage *stage, const struct dump_stage_wish *wish);

// Removes what the runtime wrote, unless that is the output.
void dump_stage_deinit(struct dump_stage *stage);

// Once the runtime has begun to write, takes the file's name away, so that it cannot outlive us. Returns its size.
uint64_t dump_stage_claim(struct dump_stage *stage);

// Opens the crash report that lies beside the dump. Returns -1 with errno set.
int dump_stage_open_crash_report(const struct dump_stage *stage);

#define DUMP_CRASH_REPORT_SUFFIX ".crashreport.json"
