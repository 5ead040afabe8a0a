#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/view_args.h"
#include "jobs/page_diff.h"

enum { EXIT_RULE_BROKEN = 6 };

struct diff_args {
    struct show_args show;
    struct view_args view;
    enum denominator per;
    struct text_list rules;
};

static const struct option_spec options[] = {
    {"per", 0, OPTION_CHOICE, offsetof(struct diff_args, per), "WHAT",
     "divide sums by this: run (the default), second, request, or BenchmarkDotNet's operation",
     .choices = denominator_names},
    {"fail-on", 0, OPTION_LIST, offsetof(struct diff_args, rules), "RULE",
     "exit with 6 if a figure grows by more than this, and beyond noise: 'pause_total_ms>+20%', 'self_percent>+5'"},
    {0},
};

struct rule_list {
    struct gate_rule *items;
    size_t count, capacity;
};

static void rule_list_deinit(struct rule_list *rules)
{
    array_each (rule, rules)
        gate_rule_deinit(rule);
    array_deinit(rules);
}

static struct error *show_page(struct diff_page *page, struct report *diff, const struct show_args *show)
{
    AUTO(output) struct output *out = NULL;
    TRY(show_arrange(diff, show));
    TRY(output_open(show->output, &out));
    diff_page_write(page, diff, out);
    return output_commit(out);
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct diff_args *args = arguments;
    SCOPED(view_request) struct view_request request = {&args->view, call->operands};
    SCOPED(rule_list) struct rule_list rules = {0};
    TRY(view_request_settle(&request, &main_view));
    array_each (rule, &args->rules)
        TRY(error_wrap(gate_rule_parse(*rule, array_push(&rules)), "bad value for --fail-on"));
    if (request.paths.count < 2)
        return error_create(ERROR_INPUT, "`%s` compares two recordings, or two folders", call->name);
    for (size_t i = 0; i < request.paths.count; i++)
        TRY(report_check_output(request.paths.items[i], &args->show));

    struct compare_options comparison = {request.view,
                                         args->view.options,
                                         args->per,
                                         rules.items,
                                         rules.count,
                                         .between = {request.paths.items + 1, request.paths.count - 2},
                                         .is_brief = args->show.format == SHOW_TEXT && !args->show.top};
    AUTO(report) struct report *diff = NULL;
    AUTO(diff_page) struct diff_page *page = args->show.format == SHOW_HTML ? diff_page_create(&comparison) : NULL;
    size_t failures;
    TRY(compare_run(request.paths.items[0], request.paths.items[request.paths.count - 1], &comparison, &diff,
                    &failures));
    TRY(page ? show_page(page, diff, &args->show) : show_report(diff, &args->show));
    if (report_is_incomplete(diff))
        call->exit_code = ERROR_PARTIAL;
    if (failures) {
        console_line("failed: %zu figure%s changed by more than --fail-on allows", failures, failures > 1 ? "s" : "");
        call->exit_code = EXIT_RULE_BROKEN;
    }
    return NULL;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two recordings, or two folders of them; with --fail-on, a gate for CI",
    .operands = "BEFORE AFTER [VIEW]",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .groups = (const struct option_group[]){{"Comparison", options},
                                            {"Output", show_options, offsetof(struct diff_args, show)},
                                            {NULL, show_table_options, offsetof(struct diff_args, show)},
                                            VIEW_OPTION_GROUPS(offsetof(struct diff_args, view)),
                                            {0}},
    .details = "VIEW is one of `clrlens report`'s; for traces it is cpu unless named. Heap snapshots may be\n"
               "more than two, oldest first. Examples:\n"
               "  clrlens diff first.gcdump second.gcdump third.gcdump\n"
               "  clrlens diff before.nettrace after.nettrace --per second\n"
               "  clrlens diff before.nettrace after.nettrace gc --fail-on 'pause_total_ms>+20%'\n"
               "  clrlens diff main/ branch/ --per operation --fail-on 'total>+15%' --format markdown\n",
    .args_size = sizeof(struct diff_args),
    .defaults = &(const struct diff_args){.view = VIEW_ARGS_DEFAULTS},
    .run = run,
};
