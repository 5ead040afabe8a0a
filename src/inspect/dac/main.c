// The helper: loads the runtime's data access library, and calls it on behalf of clrlens.
//
// A static program cannot load a library, so this is a program of its own, which clrlens carries inside itself. It
// names no C library and no symbol version, and so runs under whichever loader suits the library: any glibc's, or
// musl's.
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "inspect/dac/protocol.h"

#define E_NOTIMPL ((int32_t)0x80004001)
#define E_NOINTERFACE ((int32_t)0x80004002)
#define E_FAIL ((int32_t)0x80004005)

// glibc's loader would take a program without this for a static one.
__attribute__((used, section(".interp"))) static const char interpreter[] = "/lib64/ld-linux-x86-64.so.2";

#ifdef __x86_64__
__asm__(".text\n.globl _start\n_start:\n"
        "xor %ebp, %ebp\n mov %rdx, %r9\n pop %rsi\n mov %rsp, %rdx\n and $-16, %rsp\n push %rax\n push %rsp\n"
        "xor %r8d, %r8d\n xor %ecx, %ecx\n lea serve(%rip), %rdi\n call __libc_start_main@PLT\n hlt\n");
#endif

typedef void (*method)(void);
typedef int32_t (*any_method)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                              uint64_t, uint64_t, uint64_t);

struct com_object {
    const method *methods;
};

// The library calls back with no room for a context of ours.
static struct helper_exchange *exchange;
static struct com_object target, locator;

static void send_and_wait(enum helper_message message)
{
    char byte = 0;
    exchange->message = message;
    if (write(HELPER_SOCKET, &byte, 1) != 1 || read(HELPER_SOCKET, &byte, 1) != 1)
        _exit(0);
}

static int32_t query_interface(void *self, const void *id, void **out)
{
    static const char unknown[] = "\0\0\0\0\0\0\0\0\xc0\0\0\0\0\0\0\x46",
                      data_target[] = "\xee\xcc\x11\x3e\x8b\xd0\xe5\x43\xaf\x01\x32\x71\x7a\x64\xda\x03",
                      runtime_locator[] = "\x44\xbf\x60\xb7\x77\x93\x97\x45\x8b\xe7\x58\x08\x3b\xdc\x51\x46";
    (void)self;
    bool is_target = memcmp(id, unknown, 16) == 0 || memcmp(id, data_target, 16) == 0;
    *out = is_target ? &target : memcmp(id, runtime_locator, 16) == 0 ? &locator : NULL;
    return *out ? 0 : E_NOINTERFACE;
}

static uint32_t count_reference(void)
{
    return 1;
}

static int32_t not_implemented(void)
{
    return E_NOTIMPL;
}

static int32_t get_machine_type(void *self, uint32_t *out)
{
    (void)self;
    *out = 0x8664;
    return 0;
}

static int32_t get_pointer_size(void *self, uint32_t *out)
{
    (void)self;
    *out = 8;
    return 0;
}

static int32_t get_runtime_base(void *self, uint64_t *out)
{
    (void)self;
    *out = exchange->runtime_base;
    return 0;
}

// The runtime is the only image that it asks for.
static int32_t get_image_base(void *self, const void *name, uint64_t *out)
{
    (void)name;
    return get_runtime_base(self, out);
}

static int32_t read_virtual(void *self, uint64_t address, uint8_t *out, uint32_t size, uint32_t *out_done)
{
    (void)self;
    uint32_t done = 0;
    while (done < size) {
        uint64_t offset = (address + done) % HELPER_PAGE_SIZE, page = address + done - offset;
        unsigned place = helper_page_place(page);
        if (exchange->tags[place] != (page | PAGE_READABLE) && exchange->tags[place] != (page | PAGE_ABSENT)) {
            exchange->question = page;
            send_and_wait(HELPER_NEEDS_PAGE);
        }
        if (exchange->tags[place] != (page | PAGE_READABLE))
            break;
        uint32_t part = HELPER_PAGE_SIZE - offset < size - done ? (uint32_t)(HELPER_PAGE_SIZE - offset) : size - done;
        memcpy(out + done, exchange->pages[place] + offset, part);
        done += part;
    }
    if (out_done)
        *out_done = done;
    return done || !size ? 0 : E_FAIL;
}

static int32_t get_thread_context(void *self, uint32_t thread, uint32_t flags, uint32_t size, uint8_t *out)
{
    (void)self, (void)flags;
    exchange->question = thread;
    send_and_wait(HELPER_NEEDS_REGISTERS);
    memcpy(out, exchange->context, size < HELPER_CONTEXT_SIZE ? size : HELPER_CONTEXT_SIZE);
    return exchange->result;
}

static void collect(uint32_t index, uint64_t method_table, uint64_t *list)
{
    (void)index;
    if (list[0] + 1 < HELPER_AREA_SIZE / sizeof *list)
        list[++list[0]] = method_table;
}

// ICLRDataTarget and ICLRRuntimeLocator, of clrdata.idl.
static const method target_methods[] = {
    (method)query_interface,  (method)count_reference, (method)count_reference, (method)get_machine_type,
    (method)get_pointer_size, (method)get_image_base,  (method)read_virtual,    (method)not_implemented,
    (method)not_implemented,  (method)not_implemented, (method)not_implemented, (method)get_thread_context,
    (method)not_implemented,  (method)not_implemented,
};
static const method locator_methods[] = {(method)query_interface, (method)count_reference, (method)count_reference,
                                         (method)get_runtime_base};

static void fail(const char *reason)
{
    strncpy((char *)exchange->areas[0], reason ? reason : "", HELPER_PAGE_SIZE);
    send_and_wait(HELPER_FAILED);
    _exit(1);
}

static void load(void)
{
    static const char data_process[] = "\xb6\x2a\x55\x5c\x09\xfc\xb3\x4c\x8e\x36\x22\xfa\x03\xc7\x98\xb7";
    void *library = dlopen(HELPER_LIBRARY_PATH, RTLD_LAZY);
    if (!library)
        fail(dlerror());
    int (*start)(void *, uint32_t, void *) = dlsym(library, "DllMain");
    int32_t (*create)(const void *, void *, uint64_t *) = dlsym(library, "CLRDataCreateInstance");
    if (!start || !create || !start(library, 1, NULL))
        fail("it is no data access library");
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){exchange->filter_size, exchange->filter}) < 0)
        fail("the kernel would not confine it");

    target.methods = target_methods;
    locator.methods = locator_methods;
    exchange->self = (uintptr_t)exchange;
    exchange->collector = (uintptr_t)collect;
    exchange->result = create(data_process, &target, &exchange->process);
}

static void perform(struct helper_call call)
{
    const struct com_object *object = (const void *)(uintptr_t)call.object; // NOLINT(*-int-to-ptr)
    for (uint64_t *a = call.arguments; call.times--; a[0] += call.steps[0], a[1] += call.steps[1])
        exchange->result = ((any_method)object->methods[call.slot])(call.object, a[0], a[1], a[2], a[3], a[4], a[5],
                                                                    a[6], a[7], a[8], a[9], a[10]);
}

__attribute__((used)) static int serve(void)
{
    exchange = mmap(NULL, sizeof *exchange, PROT_READ | PROT_WRITE, MAP_SHARED, HELPER_EXCHANGE, 0);
    if (exchange == MAP_FAILED)
        return 1;
    for (load();; perform(exchange->call))
        send_and_wait(HELPER_DONE);
}
