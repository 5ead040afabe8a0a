#include "inspect/dac/dac.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "inspect/dac/helper.h"
#include "inspect/dac/sos.h"

#define SILENCE_NS (15 * NS_PER_SECOND)
#define CALL_LIMIT_NS (300 * NS_PER_SECOND) // for one that keeps reading

enum { READ_AHEAD_PAGES = 8, SPARE_BYTES = 256 };

struct dac {
    struct space *space;
    struct helper helper;
    uint64_t areas, collector, interfaces[DAC_INTERFACE_COUNT];
    int64_t deadline_ns;
    char *failure;
    bool has_crashed;
};

// Neighbours are likely to be wanted too. The page that was asked for goes last, so that none of them displaces it.
static void supply_pages(struct dac *dac, uint64_t address)
{
    struct helper_exchange *exchange = dac->helper.exchange;
    uint64_t asked = address / HELPER_PAGE_SIZE, first = asked - asked % READ_AHEAD_PAGES;
    for (uint64_t i = 1; i <= READ_AHEAD_PAGES; i++) {
        uint64_t page = (first + (asked + i) % READ_AHEAD_PAGES) * HELPER_PAGE_SIZE;
        const struct core_mapping *file = core_mapping_from(&dac->space->core, page);
        if (i < READ_AHEAD_PAGES && file && file->start <= page && (address < file->start || address >= file->end))
            continue; // a file that nobody needs is not to be missed
        unsigned place = helper_page_place(page);
        bool is_readable = space_read(dac->space, page, exchange->pages[place], HELPER_PAGE_SIZE);
        exchange->tags[place] = page | (is_readable ? PAGE_READABLE : PAGE_ABSENT);
    }
}

static void supply_registers(struct dac *dac, uint64_t id)
{
    static const uint8_t order[] = {CORE_RAX, CORE_RCX, CORE_RDX, CORE_RBX, CORE_RSP, CORE_RBP,
                                    CORE_RSI, CORE_RDI, CORE_R8,  CORE_R9,  CORE_R10, CORE_R11,
                                    CORE_R12, CORE_R13, CORE_R14, CORE_R15, CORE_RIP};
    struct sos_context context = {.flags = SOS_CONTEXT_CONTROL_AND_INTEGER};
    dac->helper.exchange->result = INT32_MIN;
    array_each (thread, &dac->space->core.threads) {
        if (thread->id != id)
            continue;
        for (size_t i = 0; i < COUNT_OF(order); i++)
            context.registers[i] = thread->registers[order[i]];
        context.cs = (uint16_t)thread->registers[CORE_CS];
        context.ss = (uint16_t)thread->registers[CORE_SS];
        context.eflags = (uint32_t)thread->registers[CORE_EFLAGS];
        dac->helper.exchange->result = 0;
    }
    memcpy(dac->helper.exchange->context, &context, sizeof context);
}

static bool receive(struct dac *dac, int64_t deadline_ns)
{
    int64_t now_ns = clock_monotonic_ns();
    deadline_ns = MIN_OF(deadline_ns, now_ns + SILENCE_NS);
    int ready = 0;
    while (ready <= 0 && now_ns < deadline_ns) {
        ready = poll(&(struct pollfd){dac->helper.socket, POLLIN}, 1, (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
        if (ready <= 0)
            now_ns = clock_monotonic_ns();
    }
    char byte;
    if (ready > 0 && recv(dac->helper.socket, &byte, 1, MSG_DONTWAIT) == 1)
        return true;
    AUTO_FREE char *ending = helper_stop(&dac->helper);
    dac->has_crashed = ready > 0;
    dac->failure = ready > 0 ? STEAL(ending) : xstrdup("hung, and was ended");
    return false;
}

static void wake(struct dac *dac)
{
    send(dac->helper.socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT); // `receive` notices a failure
}

// Answers the helper's questions until it is done.
static bool serve(struct dac *dac)
{
    int64_t deadline_ns = dac->deadline_ns ? dac->deadline_ns : clock_monotonic_ns() + CALL_LIMIT_NS;
    for (const struct helper_exchange *exchange = dac->helper.exchange; receive(dac, deadline_ns); wake(dac)) {
        uint32_t message = exchange->message;
        if (message == HELPER_NEEDS_PAGE)
            supply_pages(dac, exchange->question);
        else if (message == HELPER_NEEDS_REGISTERS)
            supply_registers(dac, exchange->question);
        else
            return message == HELPER_DONE;
    }
    return false;
}

bool dac_call(struct dac *dac, struct helper_call call)
{
    if (dac->failure || !call.object)
        return false;
    dac->helper.exchange->call = call;
    wake(dac);
    return serve(dac) && dac->helper.exchange->result == 0;
}

// A later runtime may have longer structures, so more is zeroed than was asked for.
uint64_t dac_out(struct dac *dac, unsigned area, size_t size)
{
    memset(dac->helper.exchange->areas[area], 0, MIN_OF(size + SPARE_BYTES, HELPER_AREA_SIZE));
    return dac->areas + (uint64_t)area * HELPER_AREA_SIZE;
}

uint64_t dac_in(struct dac *dac, const void *data, size_t size)
{
    memcpy(dac->helper.exchange->areas[0], data, MIN_OF(size, HELPER_AREA_SIZE));
    return dac->areas;
}

void dac_fetch(struct dac *dac, unsigned area, void *out, size_t size)
{
    if (size)
        memcpy(out, dac->helper.exchange->areas[area], MIN_OF(size, HELPER_AREA_SIZE));
}

uint64_t dac_fetch_word(struct dac *dac, unsigned area)
{
    uint64_t word;
    dac_fetch(dac, area, &word, sizeof word);
    return word;
}

void dac_fetch_text(struct dac *dac, struct buffer *out)
{
    struct cursor area = cursor_over(dac->helper.exchange->areas[0], (size_t)2 * DAC_TEXT_UNITS);
    text_put_utf16(out, cursor_utf16z(&area));
}

uint64_t dac_query(struct dac *dac, uint64_t object, const char *id)
{
    return DAC_CALL(dac, object, COM_QUERY_INTERFACE, dac_in(dac, id, 16), dac_out(dac, 1, 8)) ? dac_fetch_word(dac, 1)
                                                                                               : 0;
}

void dac_release(struct dac *dac, uint64_t object)
{
    DAC_CALL(dac, object, COM_RELEASE, 0);
}

static bool fetch_if(bool succeeded, struct dac *dac, void *out, size_t size)
{
    memset(out, 0, size);
    dac_fetch(dac, 0, out, succeeded ? size : 0);
    return succeeded;
}

bool dac_get(struct dac *dac, unsigned slot, void *out, size_t size)
{
    return fetch_if(DAC_CALL(dac, dac->interfaces[DAC_SOS], slot, dac_out(dac, 0, size)), dac, out, size);
}

bool dac_get_of(struct dac *dac, unsigned slot, uint64_t key, void *out, size_t size)
{
    return fetch_if(DAC_CALL(dac, dac->interfaces[DAC_SOS], slot, key, dac_out(dac, 0, size)), dac, out, size);
}

bool dac_put_name(struct dac *dac, unsigned slot, uint64_t key, struct buffer *out)
{
    size_t before = out->size;
    if (DAC_CALL(dac, dac->interfaces[DAC_SOS], slot, key, DAC_TEXT_UNITS, dac_out(dac, 0, 0), dac_out(dac, 1, 4)))
        dac_fetch_text(dac, out);
    return out->size > before;
}

void dac_flush(struct dac *dac)
{
    memset(dac->helper.exchange->tags, 0, sizeof dac->helper.exchange->tags);
    DAC_CALL(dac, dac->interfaces[DAC_PROCESS], PROCESS_FLUSH, 0);
}

static struct error *explain_loading(struct dac *dac, const struct install *install)
{
    AUTO_FREE char *reason = dac->failure ? xasprintf("its helper %s", dac->failure)
                                          : xstrndup((const char *)dac->helper.exchange->areas[0], 400);
    struct error *err = error_create(ERROR_UNREACHABLE, "cannot load %s/" DAC_FILE ": %s", install->folder, reason);
    if (dac->failure && !strstr(reason, ".so"))
        return err;
    return error_hint(err,
                      "it needs the libstdc++, libgcc and C library of a system with %s. Install those, or unpack "
                      "the app's image and name that folder with --sysroot",
                      install->is_musl ? "musl, such as Alpine" : "glibc");
}

struct error *dac_start(struct space *space, uint64_t runtime_base, const struct install *install, struct dac **out)
{
    static const char *const ids[] = {
        [DAC_SOS] = IID_SOS, [DAC_SOS6] = IID_SOS6, [DAC_SOS8] = IID_SOS8, [DAC_SOS14] = IID_SOS14};
    AUTO(dac) struct dac *dac = NEW(struct dac);
    dac->space = space;
    TRY(helper_init(&dac->helper, install, runtime_base));
    if (!serve(dac))
        return explain_loading(dac, install);

    const struct helper_exchange *exchange = dac->helper.exchange;
    uint32_t result = (uint32_t)exchange->result;
    dac->areas = exchange->self + offsetof(struct helper_exchange, areas);
    dac->collector = exchange->collector;
    dac->interfaces[DAC_PROCESS] = result ? 0 : exchange->process;
    for (int which = DAC_SOS; which < DAC_INTERFACE_COUNT; which++)
        dac->interfaces[which] = dac_query(dac, dac->interfaces[DAC_PROCESS], ids[which]);
    if (!dac->interfaces[DAC_SOS])
        return error_hint(error_create(ERROR_INPUT, "%s/" DAC_FILE " does not accept the process's memory (0x%08x)",
                                       install->folder, result),
                          "it needs the same build's libcoreclr.so beside it; or the runtime had not started yet");
    *out = STEAL(dac);
    return NULL;
}

void dac_destroy(struct dac *dac)
{
    if (!dac)
        return;
    helper_deinit(&dac->helper);
    free(dac->failure);
    free(dac);
}

const char *dac_failure(const struct dac *dac)
{
    return dac->failure;
}

bool dac_has_crashed(const struct dac *dac)
{
    return dac->has_crashed;
}

void dac_set_deadline(struct dac *dac, int64_t deadline_ns)
{
    dac->deadline_ns = deadline_ns;
}

uint64_t dac_interface(const struct dac *dac, enum dac_interface which)
{
    return dac->interfaces[which];
}

uint64_t dac_collector(const struct dac *dac)
{
    return dac->collector;
}
