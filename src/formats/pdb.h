// Source lines from a portable PDB (PortablePdb-Metadata.md in dotnet/runtime; ECMA-335 II.24), and how an assembly
// refers to its own (PE-COFF.md there).
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"

enum { PDB_ID_SIZE = 16 };

struct pdb_reference {
    uint32_t timestamp;     // of the assembly, which tells builds apart
    const uint8_t *id;      // of its PDB, or NULL
    struct cursor embedded; // that PDB, deflated, if the assembly has it inside
    uint32_t embedded_size; // once inflated
};

// Borrows from `assembly`, a file. Of its first page alone, only `timestamp` is found.
struct pdb_reference pdb_find_reference(struct cursor assembly);

// Appends the embedded PDB. False if there is none, or it is damaged.
bool pdb_inflate(const struct pdb_reference *reference, struct buffer *out);

struct pdb {
    const uint8_t *id;
    struct cursor blobs, documents, methods;
    unsigned blob_index_size, document_index_size, document_size;
};

// Borrows from `file`. False if that is no portable PDB.
bool pdb_init(struct pdb *pdb, struct cursor file);

// The statement that an offset in a method's IL belongs to. Appends its file's path. Returns its line, or 0.
uint32_t pdb_find_line(const struct pdb *pdb, uint32_t method_token, uint32_t il_offset, struct buffer *path);
