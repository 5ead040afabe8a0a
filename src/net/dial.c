#include "net/dial.h"

#include <errno.h>
#include <event2/dns.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/address.h"

// For an address that does not answer, while there is another to try.
#define PATIENCE_NS (3 * NS_PER_SECOND)

enum lookup { LOOK_UP_IPV4, LOOK_UP_IPV6, LOOKED_UP };

struct dial {
    struct loop *loop;
    char *host;
    uint16_t port;
    dial_done *done; // NULL if it was destroyed while a lookup, which cannot be called off safely, was under way
    void *context;

    struct evdns_base *resolver;
    enum lookup next_lookup;
    bool is_looking_up;
    ARRAY(union address) addresses;
    size_t tried;

    int fd;
    struct watch *connected, *turn;
    int errnum, dns_result; // the most telling failures so far
};

static void add_address(struct dial *dial, const char *text)
{
    union address address;
    if (address_parse(text, dial->port, &address))
        *array_push(&dial->addresses) = address;
}

static void read_hosts_file(struct dial *dial)
{
    SCOPED(buffer) struct buffer text = {0};
    file_read_whole("/etc/hosts", 16 * MIB, &text);
    buffer_text(&text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        char *position;
        const char *address = strtok_r(strsep(&line, "#"), " \t\r", &position);
        for (const char *name; address && (name = strtok_r(NULL, " \t\r", &position));)
            if (text_same(name, dial->host))
                add_address(dial, address);
    }
}

static void take_answer(int result, char type, int count, int ttl, void *addresses, void *context)
{
    (void)ttl;
    struct dial *dial = context;
    for (int i = 0; result == DNS_ERR_NONE && i < count; i++) {
        char text[INET6_ADDRSTRLEN];
        bool is_four = type == DNS_IPv4_A;
        add_address(dial, inet_ntop(is_four ? AF_INET : AF_INET6, (char *)addresses + i * (is_four ? 4 : 16), text,
                                    sizeof text));
    }
    dial->dns_result = result;
    if (result == DNS_ERR_TIMEOUT)
        dial->next_lookup = LOOKED_UP;
    dial->is_looking_up = false;
    watch_schedule(dial->turn, 0);
}

static void ignore_log(int is_warning, const char *message)
{
    (void)is_warning, (void)message;
}

static void look_up(struct dial *dial)
{
    if (!dial->resolver) {
        evdns_set_log_fn(ignore_log);
        dial->resolver = evdns_base_new(loop_base(dial->loop), 0);
        if (!dial->resolver)
            memory_exhausted();
        evdns_base_set_option(dial->resolver, "randomize-case", "0"); // not every forwarder keeps the case
        evdns_base_set_option(dial->resolver, "timeout", "2");
        evdns_base_resolv_conf_parse(dial->resolver, DNS_OPTION_SEARCH | DNS_OPTION_NAMESERVERS | DNS_OPTION_MISC,
                                     "/etc/resolv.conf");
    }
    __auto_type resolve = dial->next_lookup++ == LOOK_UP_IPV4 ? evdns_base_resolve_ipv4 : evdns_base_resolve_ipv6;
    dial->is_looking_up =
        evdns_base_count_nameservers(dial->resolver) && resolve(dial->resolver, dial->host, 0, take_answer, dial);
    if (!dial->is_looking_up)
        take_answer(DNS_ERR_UNKNOWN, 0, 0, 0, NULL, dial);
}

static void hang_up(struct dial *dial, int errnum)
{
    if (!dial->errnum || dial->errnum == ENETUNREACH)
        dial->errnum = errnum;
    watch_destroy(STEAL(dial->connected));
    file_close(&dial->fd);
}

static void check_connection(void *context)
{
    struct dial *dial = context;
    int errnum = 0;
    getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &errnum, &(socklen_t){sizeof errnum});
    if (errnum) {
        hang_up(dial, errnum);
        watch_schedule(dial->turn, 0);
        return;
    }
    watch_destroy(STEAL(dial->connected));
    watch_enable(dial->turn, false);
    dial->done(dial->context, NULL, file_steal(&dial->fd));
}

static bool begin_connection(struct dial *dial, const union address *address)
{
    dial->fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->fd < 0 || (connect(dial->fd, &address->any, sizeof *address) != 0 && errno != EINPROGRESS)) {
        hang_up(dial, errno);
        return false;
    }
    dial->connected = watch_writable(dial->loop, dial->fd, check_connection, dial);
    if (dial->tried < dial->addresses.count)
        watch_schedule(dial->turn, PATIENCE_NS);
    return true;
}

static struct error *failure_of(const struct dial *dial)
{
    if (dial->errnum)
        return error_errno(ERROR_UNREACHABLE, dial->errnum, "cannot connect");
    bool was_answered = dial->dns_result == DNS_ERR_NOTEXIST || dial->dns_result == DNS_ERR_NODATA;
    return error_create(ERROR_UNREACHABLE, "cannot find the host %s: %s", dial->host,
                        was_answered ? "DNS knows no such name" : "no name server gave an answer");
}

static void take_turn(void *context)
{
    struct dial *dial = context;
    if (!dial->done) {
        dial_destroy(dial);
        return;
    }
    if (dial->fd >= 0)
        hang_up(dial, ETIMEDOUT);
    while (dial->tried < dial->addresses.count)
        if (begin_connection(dial, &dial->addresses.items[dial->tried++]))
            return;
    if (dial->next_lookup == LOOKED_UP)
        dial->done(dial->context, failure_of(dial), -1);
    else
        look_up(dial);
}

struct dial *dial_start(struct loop *loop, const char *host, uint16_t port, dial_done *done, void *context)
{
    struct dial *dial = NEW(struct dial);
    *dial =
        (struct dial){loop, xstrdup(host), port, done, context, .fd = -1, .turn = watch_timer(loop, take_turn, dial)};
    add_address(dial, host);
    if (text_equal(host, "localhost")) {
        add_address(dial, "127.0.0.1");
        add_address(dial, "::1");
    }
    if (!dial->addresses.count)
        read_hosts_file(dial);
    dial->next_lookup = dial->addresses.count ? LOOKED_UP : LOOK_UP_IPV4;
    watch_schedule(dial->turn, 0);
    return dial;
}

void dial_destroy(struct dial *dial)
{
    if (!dial)
        return;
    dial->done = NULL;
    if (dial->is_looking_up)
        return;
    hang_up(dial, 0);
    watch_destroy(dial->turn);
    if (dial->resolver)
        evdns_base_free(dial->resolver, 0);
    array_deinit(&dial->addresses);
    free(dial->host);
    free(dial);
}
