#include "check.h"

#include "analysis/heap/heap_view.h"
#include "formats/gcdump.h"
#include "formats/gcdump_format.h"
#include "model/heap_index.h"

enum { TYPES = 5 };

static struct heap_graph *random_graph(uint64_t seed)
{
    struct heap_graph *graph = heap_graph_create();
    uint32_t count = 1 + random_next(&seed) % 60, density = 2 + random_next(&seed) % 4, types[TYPES];
    for (int i = 0; i < TYPES; i++)
        types[i] = heap_graph_add_type(graph, (char[]){(char)('A' + i), 0}, "/app/App.dll");
    heap_graph_reserve(graph, count);
    for (uint64_t i = 0, address = 0x10000; i < count; i++) {
        uint64_t size = 24 + random_next(&seed) % 3000;
        heap_graph_add_object(graph, address, size, types[random_next(&seed) % TYPES], random_next(&seed) % density);
        address += size;
    }
    graph->edges = xcalloc(heap_edge_count(graph), sizeof *graph->edges);
    for (uint32_t edge = 0; edge < heap_edge_count(graph); edge++)
        graph->edges[edge] = 1 + random_next(&seed) % count;
    for (uint64_t left = random_next(&seed) % 4; left; left--)
        *array_push(&graph->dependents) =
            (struct heap_link){1 + random_next(&seed) % count, 1 + random_next(&seed) % count};
    for (uint64_t left = 1 + random_next(&seed) % 4; left; left--)
        heap_graph_add_root(graph, left % 2 ? ROOT_STATIC : ROOT_LOCAL,
                            left == 1   ? "A.one"
                            : left == 3 ? "A.two"
                                        : "",
                            1 + random_next(&seed) % count);
    heap_graph_link_dependents(graph);
    heap_graph_seal(graph);
    return graph;
}

// A bit for each object that the roots reach while `gone` is not there. There are fewer than 64.
static uint64_t reach_without(const struct heap_graph *graph, uint32_t gone)
{
    uint64_t reached = 0;
    for (uint64_t before = 1; before != reached;) {
        before = reached;
        for (uint32_t node = 1; node < graph->node_count; node++)
            if (node != gone && (node >= graph->first_root || reached >> node & 1))
                heap_each_edge (edge, graph, node)
                    reached |= (uint64_t)(graph->edges[edge] != gone) << graph->edges[edge];
    }
    return reached;
}

static uint64_t bytes_of(const struct heap_graph *graph, uint64_t objects)
{
    uint64_t bytes = 0;
    for (uint32_t node = 1; node < graph->first_root; node++)
        bytes += objects >> node & 1 ? heap_size(graph, node) : 0;
    return bytes;
}

TEST(retained_sizes_equal_what_removing_each_object_frees)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        AUTO(heap_graph) struct heap_graph *graph = random_graph(seed);
        struct heap_view *view = heap_view_create(graph, &(struct view_options){0});
        AUTO_FREE struct type_sums *sums = heap_view_sum_types(view);
        uint64_t all = reach_without(graph, HEAP_NOWHERE), freed_by_type[TYPES + 4] = {0};
        assert_int_equal(view->bytes, bytes_of(graph, all));
        for (uint32_t node = 1; node < graph->node_count; node++) {
            uint64_t freed = all & ~reach_without(graph, node);
            assert_int_equal(view->retained[node], bytes_of(graph, freed));
            freed_by_type[graph->types[node]] |= freed;
        }
        for (uint32_t type = 1; type <= TYPES; type++)
            assert_int_equal(sums[type].retained, bytes_of(graph, freed_by_type[type]));
        heap_view_destroy(view);
    }
}

TEST(a_key_holds_its_dependent_value)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        AUTO(heap_graph) struct heap_graph *graph = random_graph(seed);
        array_each (link, &graph->dependents) {
            bool is_linked = false;
            heap_each_edge (edge, graph, link->from)
                is_linked |= graph->edges[edge] == link->to;
            assert_true(is_linked);
        }
    }
}

TEST(every_object_is_found_by_its_address_and_by_no_other)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        AUTO(heap_graph) struct heap_graph *graph = random_graph(seed);
        SCOPED(heap_index) struct heap_index index = heap_index_build(graph);
        for (uint32_t node = 1; node < graph->first_root; node++) {
            assert_int_equal(heap_index_find(&index, graph->addresses[node]), node);
            assert_int_equal(heap_index_find(&index, graph->addresses[node] + 8), HEAP_NOWHERE);
        }
    }
}

// A small file is still in the output's buffer.
static void write_to(const struct heap_graph *graph, struct buffer *bytes)
{
    AUTO(output) struct output *out = NULL;
    assert_succeeds(output_open("/dev/null", &out));
    assert_succeeds(gcdump_write(graph, out));
    buffer_put(bytes, out->buffer.data, out->buffer.size);
}

static struct heap_graph *write_and_read(const struct heap_graph *graph)
{
    SCOPED(buffer) struct buffer bytes = {0};
    struct heap_graph *copy = NULL;
    write_to(graph, &bytes);
    assert_succeeds(gcdump_read(cursor_over(bytes.data, bytes.size), &copy));
    return copy;
}

TEST(a_graph_survives_its_file)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        AUTO(heap_graph) struct heap_graph *graph = random_graph(seed);
        graph->origin = (struct heap_origin){.app = "Bücher.\U0001f4da", .pid = 7, .time_unix_ns = 1234567800};
        *array_push(&graph->ranges) = (struct heap_range){0x10000, 0x12000, HEAP_GEN2};
        *array_push(&graph->ranges) = (struct heap_range){0x12000, 0x90000, HEAP_PINNED};
        heap_graph_notice(graph, WARNING_INCOMPLETE, "part is missing");

        AUTO(heap_graph) struct heap_graph *copy = write_and_read(graph);
        assert_int_equal(copy->node_count, graph->node_count);
        assert_memory_equal(copy->addresses, graph->addresses, graph->node_count * sizeof *graph->addresses);
        assert_memory_equal(copy->sizes, graph->sizes, graph->node_count * sizeof *graph->sizes);
        assert_memory_equal(copy->first_edges, graph->first_edges, (graph->node_count + 1) * sizeof(uint32_t));
        assert_memory_equal(copy->edges, graph->edges, heap_edge_count(graph) * sizeof *graph->edges);
        assert_int_equal(copy->dependents.count, graph->dependents.count);
        for (uint32_t node = 1; node < graph->node_count; node++) {
            assert_string_equal(heap_type_of(copy, node)->name, heap_type_of(graph, node)->name);
            assert_string_equal(heap_type_of(copy, node)->module, node < graph->first_root ? "App" : "");
            assert_int_equal(heap_type_of(copy, node)->root_kind, heap_type_of(graph, node)->root_kind);
            assert_int_equal(heap_generation_of(copy, node, &(size_t){0}),
                             heap_generation_of(graph, node, &(size_t){0}));
        }
        assert_string_equal(copy->origin.app, graph->origin.app);
        assert_int_equal(copy->origin.time_unix_ns, graph->origin.time_unix_ns);
        assert_false(heap_is_complete(copy));
    }
}

TEST(no_part_of_a_file_passes_for_the_whole)
{
    AUTO(heap_graph) struct heap_graph *graph = random_graph(1);
    SCOPED(buffer) struct buffer bytes = {0};
    write_to(graph, &bytes);
    for (size_t size = 0; size < bytes.size; size++) {
        struct heap_graph *copy = NULL;
        assert_fails(gcdump_read(cursor_over(bytes.data, size), &copy));
    }
}

TEST(an_object_too_large_for_the_format_is_owned_up_to)
{
    AUTO(heap_graph) struct heap_graph *graph = heap_graph_create();
    heap_graph_reserve(graph, 1);
    heap_graph_add_object(graph, 0x1000, UINT64_C(5) << 30, heap_graph_add_type(graph, "System.Int64[]", ""), 0);
    heap_graph_seal(graph);
    assert_int_equal(heap_size(graph, 1), UINT64_C(5) << 30);
    AUTO(heap_graph) struct heap_graph *copy = write_and_read(graph);
    assert_int_equal(heap_size(copy, 1), INT32_MAX);
    assert_string_equal(copy->notices.items[0].code, "huge-objects");
}

// The writer weighs what is still to come before it writes that, so a count alone makes the file too large.
TEST(a_heap_too_large_for_the_format_is_refused)
{
    AUTO(heap_graph) struct heap_graph *graph = random_graph(1);
    AUTO(output) struct output *out = NULL;
    assert_succeeds(output_open("/dev/null", &out));
    graph->ranges.count = UINT32_MAX / 64;
    struct error *err = gcdump_write(graph, out);
    assert_non_null(err);
    assert_int_equal(err->kind, ERROR_UNSUPPORTED);
    error_destroy(err);
}

TEST(numbers_take_as_few_bytes_as_they_can)
{
    const struct {
        int32_t value;
        size_t size;
    } cases[] = {{0, 1},     {63, 1},   {-64, 1},           {64, 2},      {-65, 2},       {8191, 2},
                 {-8192, 2}, {8192, 3}, {(1 << 27) - 1, 4}, {1 << 27, 5}, {INT32_MAX, 5}, {INT32_MIN, 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t bytes[GCDUMP_NUMBER_MAX_SIZE];
        assert_int_equal(gcdump_put_number(bytes, cases[i].value) - bytes, cases[i].size);
        struct cursor c = cursor_over(bytes, cases[i].size);
        assert_int_equal(gcdump_take_number(&c), cases[i].value);
        assert_false(c.overrun);
    }
}

// A list that is linked both ways, and whose last link refers to all the links before it.
TEST(a_long_list_takes_neither_stack_nor_quadratic_time)
{
    enum { LINKS = 500000 };
    AUTO(heap_graph) struct heap_graph *graph = heap_graph_create();
    uint32_t type = heap_graph_add_type(graph, "App.Link", "App");
    heap_graph_reserve(graph, LINKS);
    uint32_t *edge = graph->edges = xcalloc(3 * (size_t)LINKS, sizeof *edge);
    for (uint32_t link = 1; link < LINKS; link++) {
        heap_graph_add_object(graph, 32 * (uint64_t)link, 32, type, 2);
        *edge++ = link + 1;
        *edge++ = link - 1;
    }
    heap_graph_add_object(graph, 32 * (uint64_t)LINKS, 32, type, LINKS);
    for (uint32_t link = 1; link <= LINKS; link++)
        *edge++ = link;
    heap_graph_add_root(graph, ROOT_STATIC, "App.Program.<Head>k__BackingField", 1);
    heap_graph_seal(graph);

    struct heap_view *view = heap_view_create(graph, &(struct view_options){.type = "link"});
    AUTO(report) struct report *report = heap_roots_view.finish(view);
    const struct table *paths = report_find_table(report, "paths");
    assert_int_equal(paths->row_count, 1);
    assert_int_equal(table_row(paths, 0)[table_find_column(paths, "retained_bytes")].integer, 32 * LINKS);
    assert_string_equal(table_row(paths, 0)[table_find_column(paths, "short_path")].text,
                        "static Program.Head -> Link (chain)");
    heap_view_destroy(view);
}

RUN_TESTS(cmocka_unit_test(retained_sizes_equal_what_removing_each_object_frees),
          cmocka_unit_test(a_key_holds_its_dependent_value),
          cmocka_unit_test(every_object_is_found_by_its_address_and_by_no_other),
          cmocka_unit_test(a_graph_survives_its_file), cmocka_unit_test(no_part_of_a_file_passes_for_the_whole),
          cmocka_unit_test(an_object_too_large_for_the_format_is_owned_up_to),
          cmocka_unit_test(a_heap_too_large_for_the_format_is_refused),
          cmocka_unit_test(numbers_take_as_few_bytes_as_they_can),
          cmocka_unit_test(a_long_list_takes_neither_stack_nor_quadratic_time))
