#include "fleet/hub/regression.h"

#include <math.h>

#include "base/text.h"
#include "fleet/hub/shares.h"

// Up to 50 methods are tried in each of thousands of profiles a day, so chance must be far rarer than for one test.
#define SURE_ERRORS 4.0
#define LIKELY_ERRORS 3.0
#define HINT_ERRORS 2.0
#define LEAST_SHARE_GAIN 0.05
#define LEAST_GROWTH 1.2
#define LEAST_LEAD 1.3 // over a method that has grown too

struct side {
    const struct json_node *methods;
    const char *source;
    double samples, rate;
};

static struct side side_of(const struct json_node *shares, const char *measure)
{
    const struct json_node *node = json_member(shares, measure);
    return (struct side){json_member(node, "methods"), json_text(json_member(node, "source"), ""),
                         json_double(json_member(node, "samples"), 0), json_double(json_member(node, "rate"), 0)};
}

static bool are_comparable(const struct side *a, const struct side *b)
{
    return MIN_OF(a->samples, b->samples) >= SHARES_FEWEST_SAMPLES && a->rate > 0 && b->rate > 0 &&
           text_equal(a->source, b->source);
}

// The runtime's sampler works in bursts, whose samples tell less than as many apart would.
static double evidence(const struct side *side)
{
    return text_equal(side->source, "weighted") || text_equal(side->source, "estimated") ? side->samples / 2
                                                                                         : side->samples;
}

static double share_of(const struct side *side, const char *method)
{
    return json_double(json_member(side->methods, method), 0);
}

// By how many standard errors the proportion of `a` to `b` has grown. All four are counts.
static double errors_of(double a_before, double b_before, double a_after, double b_after)
{
    double before = a_before + b_before, after = a_after + b_after, pooled = (a_before + a_after) / (before + after);
    double variance = pooled * (1 - pooled) * (1 / before + 1 / after);
    return before > 0 && after > 0 && variance > 0 ? (a_after / after - a_before / before) / sqrt(variance) : 0;
}

// A method's shares, or several methods', on both sides.
struct part {
    double before, after;
};

static double errors_against(const struct side *before, const struct side *after, struct part part, struct part other)
{
    return errors_of(part.before * evidence(before), other.before * evidence(before), part.after * evidence(after),
                     other.after * evidence(after));
}

// Of its weight per second, as a factor.
static double growth_of(const struct side *before, const struct side *after, struct part part)
{
    return part.before > 0 ? part.after * after->rate / (part.before * before->rate) : INFINITY;
}

// The rates are exact, so all the error is the shares'. It is taken as that of at least five samples.
static bool costs_more(const struct side *before, const struct side *after, struct part part, double errors)
{
    double variance = (1 - part.before) / MAX_OF(part.before * evidence(before), 5) +
                      (1 - part.after) / MAX_OF(part.after * evidence(after), 5);
    double growth = growth_of(before, after, part);
    return growth >= LEAST_GROWTH && log(growth) >= errors * sqrt(MAX_OF(variance, 0));
}

// More traffic makes all that serves it grow alike, and leaves timers and pollers behind. So a method that has only
// kept step with another has not regressed.
static bool keeps_step(const struct side *before, const struct side *after, struct part method, struct part peer)
{
    if (peer.before * evidence(before) < 3 || peer.after < 0.02)
        return false;
    bool leads = method.after * peer.before >= LEAST_LEAD * method.before * peer.after &&
                 errors_against(before, after, method, peer) >= LIKELY_ERRORS;
    return costs_more(before, after, peer, HINT_ERRORS) && !leads;
}

// The peers are the large methods, and all the small ones together. The GC is none: it follows a regression too.
static bool follows_traffic(const struct side *before, const struct side *after, const char *name, struct part method)
{
    struct part small = {1, 1};
    for (const struct json_node *other = json_first(after->methods); other; other = other->next) {
        struct part peer = {share_of(before, other->key), json_double(other, 0)};
        bool is_peer = !text_equal(other->key, name) && !text_equal(other->key, SHARES_GC);
        if (is_peer && MAX_OF(peer.before, peer.after) < LEAST_SHARE_GAIN)
            continue;
        if (is_peer && keeps_step(before, after, method, peer))
            return true;
        small = (struct part){small.before - peer.before, small.after - peer.after};
    }
    return keeps_step(before, after, method, small);
}

static bool share_has_grown(const struct side *before, const struct side *after, const char *name)
{
    struct part method = {share_of(before, name), share_of(after, name)};
    return method.after - method.before >= LEAST_SHARE_GAIN &&
           errors_against(before, after, method, (struct part){1 - method.before, 1 - method.after}) >= SURE_ERRORS;
}

static bool find_in(const char *measure, const struct json_node *shares, const struct json_node *const *earlier,
                    size_t earlier_count, struct regression_list *out)
{
    struct side after = side_of(shares, measure), before = side_of(earlier[0], measure);
    if (!are_comparable(&before, &after))
        return false;
    for (const struct json_node *node = json_first(after.methods); node; node = node->next) {
        struct part method = {share_of(&before, node->key), json_double(node, 0)};
        // A share also grows when the rest gets faster, or has less to do.
        bool has_regressed =
            costs_more(&before, &after, method, SURE_ERRORS) && !follows_traffic(&before, &after, node->key, method);
        for (size_t i = 0; has_regressed && i < earlier_count; i++) {
            struct side usual = side_of(earlier[i], measure);
            // In a quiet hour a timer's share is large, and says nothing of what it costs.
            has_regressed = !are_comparable(&usual, &after) || share_has_grown(&usual, &after, node->key) ||
                            (i && 2 * usual.rate < before.rate);
        }
        if (has_regressed)
            *array_push(out) = (struct regression){measure, node->key, method.before, method.after,
                                                   growth_of(&before, &after, method)};
    }
    return true;
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct regression *a = left, *b = right;
    return COMPARE(b->after - b->before, a->after - a->before);
}

bool regression_find(const struct json_node *shares, const struct json_node *const *earlier, size_t earlier_count,
                     struct regression_list *out)
{
    bool by_cpu = find_in("cpu", shares, earlier, earlier_count, out);
    bool by_alloc = find_in("alloc", shares, earlier, earlier_count, out);
    array_sort(out, compare_largest_first);
    return by_cpu || by_alloc;
}
