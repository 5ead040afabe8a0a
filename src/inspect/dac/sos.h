// The data access library's methods, by their places in their tables, and the structures that they fill.
//
// These follow sospriv.idl, xclrdata.idl and dacprivate.h of the runtime, and are the same from .NET Core 3.1 on.
// A structure ends with the last member that is of use here, unless its size matters. A BOOL may be any value but 0.
#pragma once
#include <stdint.h>

#define IID_SOS "\xf2\x00\x6f\x43\x2a\xb4\x9f\x4b\x87\x0c\xe7\x3d\xb6\x6a\xe9\x30"
#define IID_SOS6 "\x99\x63\x20\x11\x66\x4b\xdb\x4e\x98\xea\x85\x65\x4e\x59\xad\x45"
#define IID_SOS8 "\xa9\x35\x2f\xc1\x5c\xe5\x20\x45\xa8\x94\xb3\xdc\x51\x65\xdf\xce"
#define IID_SOS14 "\xca\x2a\xa2\x9a\xc6\x6d\x0c\x4a\xb4\xe0\x70\xd2\x41\x6b\x98\x37"
#define IID_METADATA_IMPORT "\x07\x82\xac\x7d\xae\xd3\x75\x4c\x9b\x67\x92\x80\x1a\x49\x7d\x44"

enum { COM_QUERY_INTERFACE, COM_RELEASE = 2 };
enum { PROCESS_FLUSH = 3, PROCESS_TASK_BY_OS_ID = 7 };                      // IXCLRDataProcess
enum { TASK_CREATE_STACK_WALK = 11, TASK_CURRENT_EXCEPTION = 15 };          // IXCLRDataTask
enum { WALK_CONTEXT = 3, WALK_NEXT = 5, WALK_FRAME = 8, WALK_REQUEST = 9 }; // IXCLRDataStackWalk
enum { PROCESS_START_METHODS_AT = 27, PROCESS_NEXT_METHOD_AT, PROCESS_END_METHODS_AT };
enum { FRAME_ARGUMENT_COUNT = 6, FRAME_LOCAL_COUNT = 8, FRAME_METHOD = 11 }; // IXCLRDataFrame
enum { VALUE_SIZE = 5, VALUE_BYTES, VALUE_LOCATION = 29 };                   // IXCLRDataValue
enum { INSTANCE_NAME = 6, INSTANCE_IL_MAP = 14 };                            // IXCLRDataMethodInstance
enum { ENUM_NEXT = 6 };                                                      // ISOSHandleEnum, ISOSStackRefEnum
enum { METADATA_FIND_TYPE = 9, METADATA_SCOPE_PROPERTIES, METADATA_FIELD_PROPERTIES = 57 }; // IMetaDataImport
enum { SOS6_COLLECTIBLE_DATA = 3 };
enum {
    SOS8_GENERATION_COUNT = 3,
    SOS8_GENERATIONS,
    SOS8_FILL_POINTERS,
    SOS8_SERVER_GENERATIONS,
    SOS8_SERVER_FILL_POINTERS
};
enum { SOS14_STATIC_BASES = 3, SOS14_THREAD_STATIC_BASES };

// ISOSDacInterface.
enum {
    SOS_THREAD_STORE = 3,
    SOS_DOMAIN_LIST = 5,
    SOS_ASSEMBLY_LIST = 9,
    SOS_MODULE = 12,
    SOS_MODULE_DATA = 13,
    SOS_TRAVERSE_MODULE_MAP = 14,
    SOS_ASSEMBLY_MODULES = 15,
    SOS_THREAD_DATA = 17,
    SOS_STACK_LIMITS = 19,
    SOS_METHOD_DATA = 20,
    SOS_METHOD_AT = 21,
    SOS_METHOD_NAME = 22,
    SOS_METHOD_OF_FRAME = 23,
    SOS_FROM_TOKEN = 24,
    SOS_CODE_DATA = 26,
    SOS_THREAD_POOL = 30,
    SOS_OBJECT_DATA = 33,
    SOS_TYPE_NAME = 36,
    SOS_TYPE_DATA = 37,
    SOS_TYPE_FIELDS = 39,
    SOS_FIELD_DATA = 42,
    SOS_FRAME_NAME = 43,
    SOS_FILE_NAME = 45,
    SOS_GC_DATA = 46,
    SOS_GC_HEAP_LIST = 47,
    SOS_SERVER_HEAP = 48,
    SOS_WORKSTATION_HEAP = 49,
    SOS_SEGMENT_DATA = 50,
    SOS_MODULE_STATICS = 57,
    SOS_THREAD_STATICS = 58,
    SOS_SYNC_BLOCK = 59,
    SOS_HANDLES = 61,
    SOS_GLOBALS = 70,
    SOS_STACK_REFERENCES = 79,
};

#define SOS_CONTEXT_CONTROL_AND_INTEGER 0x100003U
#define SOS_REQUEST_FRAME 0xf0000000U
enum { SOS_CONTEXT_RSP = 4, SOS_CONTEXT_RIP = 16, SOS_ALL_FRAMES = 0xf };

struct sos_context {
    uint64_t home[6];
    uint32_t flags, mxcsr;
    uint16_t cs, ds, es, fs, gs, ss;
    uint32_t eflags;
    uint64_t debug[6], registers[17];
    uint8_t rest[976];
};
_Static_assert(sizeof(struct sos_context) == 1232, "CONTEXT of AMD64");

struct sos_globals {
    uint64_t array, string, object, exception, free;
};

struct sos_thread_store {
    uint32_t count, unstarted, background, pending, dead;
    uint64_t first, finalizer, gc;
};

struct sos_thread {
    uint32_t managed_id, os_id, state, is_cooperative;
    uint64_t allocation_pointer, allocation_limit, context, domain, frame;
    uint32_t lock_count;
    uint64_t nested_exception, teb, fiber, last_thrown_handle, next;
};

struct sos_module {
    uint64_t address, file, base, metadata, metadata_size, assembly;
    uint32_t is_reflection, is_file;
    uint64_t class_index, id;
    uint32_t flags;
    uint64_t maps[7], loader_allocator, thunk_heap, index;
};

struct sos_method {
    uint64_t flags, slot_number, code, code_slot, method_desc, method_table, module;
    uint32_t token;
};

struct sos_code {
    uint64_t gc_info, kind, method_desc, start;
};

#define SOS_IL_NONE ((uint32_t)-1)
#define SOS_IL_PROLOGUE ((uint32_t)-2)

struct sos_il_range {
    uint32_t offset;
    uint64_t start, end;
    uint32_t kind;
};

enum { SOS_IN_MEMORY = 0 }; // where a value is

struct sos_type {
    uint32_t is_free;
    uint64_t module, ee_class, parent;
    uint16_t counts[4];
    uint32_t base_size, component_size, token, attributes, is_shared, has_dynamic_statics, has_references;
};

struct sos_collectible {
    uint64_t allocator_handle;
    uint32_t is_collectible;
};

struct sos_type_fields {
    uint16_t instance_count, static_count, thread_static_count; // the first includes those of its base classes
    uint64_t first;
};

enum { SOS_FIELD_DESC_SIZE = 16 };

struct sos_field {
    uint32_t element, signature_element;
    uint64_t type, type_module;
    uint32_t type_token, token;
    uint64_t owner;
    uint32_t offset, is_thread_static, is_context_static, is_static;
    uint64_t next;
};

struct sos_statics {
    uint64_t owner, module_id, class_data, dynamic_classes, references, numbers;
};

struct sos_object {
    uint64_t method_table, kind, size, element_type;
    uint32_t element, rank;
    uint64_t length, component_size, data;
};

struct sos_gc {
    uint32_t is_server, is_valid, heap_count, max_generation;
};

struct sos_generation {
    uint64_t first_segment, start, allocation_pointer, allocation_limit;
};

struct sos_gc_heap {
    uint64_t address, allocated, background[7];
    struct sos_generation generations[4];
    uint64_t ephemeral_segment, fill_pointers[7];
};

enum { SOS_SEGMENT_FROZEN = 1 };

struct sos_segment {
    uint64_t address, allocated, committed, reserved, used, start, next, heap, high_mark, flags;
};

struct sos_handle {
    uint64_t domain, address, secondary;
    uint32_t kind, is_strong, reference_count, jupiter_count, is_pegged;
};

enum { SOS_REFERENCE_INTERIOR = 1, SOS_REFERENCE_PINNED = 2 };

struct sos_stack_reference {
    uint32_t has_register;
    int32_t register_number, offset;
    uint64_t slot, object;
    uint32_t flags, is_of_frame;
    uint64_t source, stack_pointer;
};

struct sos_sync_block {
    uint64_t object;
    uint32_t is_free;
    uint64_t address;
    uint32_t com_flags, held, recursion;
    uint64_t owner;
    uint32_t waiting_count;
    uint64_t domain;
    uint32_t total;
};

struct sos_thread_pool {
    int32_t cpu_percent, idle, working, retired, min_workers, max_workers;
};
