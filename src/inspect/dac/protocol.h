// What clrlens and its helper share: one block of memory, and a socket on which each wakes the other with a byte.
//
// clrlens writes a request and wakes the helper. That may ask questions before it answers. It is not trusted: clrlens
// copies what it reads here before it checks it.
#pragma once
#include <linux/filter.h>
#include <stdint.h>

// The descriptors that the helper starts with. Its loader and the folders of its libraries follow.
enum { HELPER_SOCKET = 3, HELPER_EXCHANGE, HELPER_PROGRAM, HELPER_LIBRARY, HELPER_LOADER, HELPER_FOLDERS };
#define HELPER_PROGRAM_PATH "/proc/self/fd/5"
#define HELPER_LIBRARY_PATH "/proc/self/fd/6"

enum helper_message {
    HELPER_DONE,
    HELPER_FAILED,         // to load the library; `areas[0]` says why
    HELPER_NEEDS_PAGE,     // at the address `question`
    HELPER_NEEDS_REGISTERS // of the thread `question`
};

enum {
    HELPER_ARGUMENTS = 11,
    HELPER_AREAS = 3,
    HELPER_AREA_SIZE = 1 << 20,
    HELPER_CONTEXT_SIZE = 1232, // Windows's CONTEXT for AMD64
    HELPER_PAGE_SIZE = 4096,
    HELPER_PAGES = 8192,
    HELPER_FILTER_LIMIT = 256,
};

// Calls a method of a COM object `times` times. Each time, `steps` are added to the first two arguments.
struct helper_call {
    uint64_t object, slot, times;
    uint64_t arguments[HELPER_ARGUMENTS], steps[2];
};

// The low bits of a page's tag.
enum { PAGE_READABLE = 1, PAGE_ABSENT = 2 };

struct helper_exchange {
    uint32_t message; // an enum helper_message
    int32_t result;   // an HRESULT
    uint64_t question;
    struct helper_call call;

    // For the start.
    uint64_t runtime_base;
    uint16_t filter_size;
    struct sock_filter filter[HELPER_FILTER_LIMIT]; // for the time after the library has loaded

    // From the start. These are addresses in the helper.
    uint64_t self, process;
    uint64_t collector; // a MODULEMAPTRAVERSE that counts in its token's first word, and lists behind that

    uint8_t context[HELPER_CONTEXT_SIZE];
    _Alignas(16) uint8_t areas[HELPER_AREAS][HELPER_AREA_SIZE]; // for what calls take and give by pointer

    // The process's memory, as far as it has been asked for. A page's place follows from its address.
    uint64_t tags[HELPER_PAGES];
    uint8_t pages[HELPER_PAGES][HELPER_PAGE_SIZE];
};

static inline unsigned helper_page_place(uint64_t address)
{
    uint64_t page = address / HELPER_PAGE_SIZE;
    return (unsigned)((page + page / HELPER_PAGES * 2654435761U) % HELPER_PAGES);
}
