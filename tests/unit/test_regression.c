// Profiles are drawn at random from services whose true costs are planted, and judged against each other.
#include <math.h>

#include "base/buffer.h"
#include "check.h"
#include "fleet/hub/regression.h"

enum { PARSE, RENDER, STORE, POLL, GC, METHODS, TRIALS = 300 };
static const char *const names[] = {"Parse", "Render", "Store", "Poll", "[GC]"};

struct service {
    double cores[METHODS];
};

static const struct service usual = {{0.05, 0.1, 0.05, 0.1, 0.01}};

static struct service with_traffic(struct service service, double factor)
{
    for (int method = 0; method < METHODS; method++)
        service.cores[method] *= method == POLL ? 1 : factor;
    return service;
}

static struct service with_cost(struct service service, int method, double factor)
{
    service.cores[method] *= factor;
    return service;
}

static struct json_tree *record(struct service service, double seconds, uint64_t *seed)
{
    double total = 0, counts[METHODS] = {0};
    for (int method = 0; method < METHODS; method++)
        total += service.cores[method];
    int samples = (int)(total * seconds * 99);
    for (int i = 0; i < samples; i++) {
        double left = total * ldexp((double)(random_next(seed) >> 11), -53);
        int method = 0;
        while (method + 1 < METHODS && (left -= service.cores[method]) >= 0)
            method++;
        counts[method]++;
    }
    SCOPED(buffer) struct buffer text = {0};
    buffer_printf(&text, "{\"cpu\": {\"source\": \"kernel\", \"samples\": %d, \"rate\": %f, \"methods\": {", samples,
                  total);
    for (int method = 0; method < METHODS; method++)
        buffer_printf(&text, "\"%s\": %f,", names[method], counts[method] / samples);
    buffer_puts(&text, "}}}");
    struct json_tree *tree = NULL;
    assert_succeeds(json_tree_parse(text.data, text.size, JSON_PLAIN, &tree));
    return tree;
}

// In how many of the trials `method` comes first, or with -1, anything is marked. `earlier` is newest first.
static int marked(const struct service *earlier, size_t count, struct service after, double seconds, int method)
{
    uint64_t seed = 7;
    int hits = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct json_tree *trees[2] = {0};
        const struct json_node *roots[2] = {0};
        for (size_t i = 0; i < count; i++)
            roots[i] = &(trees[i] = record(earlier[i], seconds, &seed))->root;
        AUTO(json_tree) struct json_tree *latest = record(after, seconds, &seed);
        AUTO_ARRAY struct regression_list found = {0};
        assert_true(regression_find(&latest->root, roots, count, &found));
        hits += found.count && (method < 0 || strcmp(found.items[0].method, names[method]) == 0);
        json_tree_destroy(trees[0]);
        json_tree_destroy(trees[1]);
    }
    return hits;
}

TEST(noise_is_no_regression)
{
    assert_int_equal(marked(&usual, 1, usual, 4, -1), 0);
    assert_int_equal(marked(&usual, 1, usual, 60, -1), 0);
}

TEST(traffic_is_no_regression)
{
    static const double factors[] = {0.1, 0.5, 2, 10};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        struct service other = with_traffic(usual, factors[i]);
        assert_int_equal(marked(&usual, 1, other, 30, -1), 0);
        assert_in_range(marked(&other, 1, usual, 30, -1), 0, 1);
    }
}

TEST(a_method_that_gets_faster_blames_no_other)
{
    assert_int_equal(marked(&usual, 1, with_cost(usual, RENDER, 0.1), 60, -1), 0);
}

TEST(a_method_that_costs_more_is_named)
{
    assert_int_equal(marked(&usual, 1, with_cost(usual, PARSE, 2), 60, PARSE), TRIALS);
    assert_in_range(marked(&usual, 1, with_cost(usual, PARSE, 6), 4, PARSE), TRIALS * 97 / 100,
                    TRIALS); // from 120 samples
    assert_int_equal(marked(&usual, 1, with_cost(with_cost(usual, PARSE, 4), GC, 4), 60, PARSE), TRIALS);
    assert_int_equal(marked(&usual, 1, with_cost(with_traffic(usual, 2), PARSE, 3), 60, PARSE), TRIALS);
    struct service without = with_cost(usual, STORE, 0);
    assert_int_equal(marked(&without, 1, usual, 60, STORE), TRIALS);
}

TEST(what_has_been_seen_lately_is_not_marked_again)
{
    struct service slow = with_cost(usual, PARSE, 3);
    assert_int_equal(marked((struct service[]){usual, slow}, 2, slow, 60, -1), 0);
    struct service night = with_traffic(usual, 0.1);
    assert_int_equal(marked((struct service[]){usual, night}, 2, with_cost(usual, POLL, 3), 60, POLL), TRIALS);
}

TEST(too_few_samples_are_not_judged)
{
    uint64_t seed = 1;
    AUTO(json_tree)
    struct json_tree *before = record(usual, 2, &seed), *after = record(with_cost(usual, PARSE, 20), 2, &seed);
    AUTO_ARRAY struct regression_list found = {0};
    assert_false(regression_find(&after->root, (const struct json_node *[]){&before->root}, 1, &found));
    assert_int_equal(found.count, 0);
}

RUN_TESTS(cmocka_unit_test(noise_is_no_regression), cmocka_unit_test(traffic_is_no_regression),
          cmocka_unit_test(a_method_that_gets_faster_blames_no_other),
          cmocka_unit_test(a_method_that_costs_more_is_named),
          cmocka_unit_test(what_has_been_seen_lately_is_not_marked_again),
          cmocka_unit_test(too_few_samples_are_not_judged))
