// The constants of nettrace 4 and 5, as src/TraceEvent/EventPipe/NetTraceFormat_v5.md in Microsoft's PerfView gives
// them.
//
// A file is the magic, a Trace object, any number of block objects, and an end tag. An object is NETTRACE_BEGIN, its
// type (itself an object, with a version, the oldest reader that understands it, and a name), its body, and
// NETTRACE_END. A block's body is its size, padding up to a 4-byte offset in the file, and its contents.
#pragma once

#define NETTRACE_MAGIC "Nettrace"
#define NETTRACE_SERIALIZER "!FastSerialization.1"

enum nettrace_tag {
    NETTRACE_NULL = 1, // the type of a type, and the end of the file
    NETTRACE_BEGIN = 5,
    NETTRACE_END = 6,
};

enum {
    NETTRACE_BLOCK_HEADER_SIZE = 20,
    NETTRACE_BLOCK_COMPRESSED = 1, // each event's header holds only what differs from the one before
};

// The first byte of a compressed header.
enum nettrace_header_flag {
    NETTRACE_HAS_TYPE = 1 << 0,
    NETTRACE_HAS_CAPTURE_THREAD = 1 << 1, // with the sequence number and the processor
    NETTRACE_HAS_THREAD = 1 << 2,
    NETTRACE_HAS_STACK = 1 << 3,
    NETTRACE_HAS_ACTIVITY = 1 << 4,
    NETTRACE_HAS_LABELS = 1 << 4, // in its place, from version 6 on
    NETTRACE_HAS_RELATED_ACTIVITY = 1 << 5,
    NETTRACE_IS_SORTED = 1 << 6,
    NETTRACE_HAS_SIZE = 1 << 7,
};

// What may follow the fields of an event's definition.
enum nettrace_definition_tag {
    NETTRACE_TAG_OPCODE = 1,
    NETTRACE_TAG_FIELDS = 2, // the fields again, in a layout that can describe arrays
};
