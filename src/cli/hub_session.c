#include "cli/hub_session.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/console.h"
#include "fleet/agent/labels.h"
#include "net/url.h"

const struct option_spec hub_options[] = {
    {"data", 0, OPTION_TEXT, offsetof(struct hub_args, data), "DIR",
     "on the hub's machine: its folder, whether or not it is serving ($XDG_DATA_HOME/clrlens)"},
    {"hub", 0, OPTION_TEXT, offsetof(struct hub_args, url), "URL", "from elsewhere: its address"},
    {0},
};

const struct option_group hub_only_groups[] = {HUB_GROUPS(0), {0}};
const struct option_group hub_list_groups[] = {HUB_GROUPS(offsetof(struct hub_list_args, hub)),
                                               {"Output", show_options, offsetof(struct hub_list_args, show)},
                                               {0}};
const struct hub_list_args hub_list_defaults = {.show.is_listing = true};

struct error *hub_session_init(struct hub_session *session, const struct hub_args *args)
{
    const struct access_args *access = &args->access;
    if (args->url && args->data)
        return error_create(ERROR_INPUT, "the hub is named twice: by --hub and by --data");
    if (!args->url && (access->token_file || access->ca_path || access->pin))
        return error_create(ERROR_INPUT, "--token-file, --ca and --pin are for --hub, which is missing");
    AUTO_FREE char *token = NULL;
    if (args->url)
        TRY(access_read_token(access, &token));
    if (args->url && !token)
        return error_hint(error_create(ERROR_INPUT, "--hub needs a token, in CLRLENS_TOKEN or --token-file"),
                          "on the hub's machine, `clrlens hub token new --role admin` makes one");
    TRY(loop_create(&session->loop));
    if (args->data && !file_is_folder(args->data)) // it may be a typo
        console_note("there is no folder %s, so it is made for a new hub", args->data);
    struct hub_address address = {args->url, token, access->ca_path, access->pin, args->data};
    return hub_client_open(session->loop, &address, &session->client);
}

void hub_session_deinit(struct hub_session *session)
{
    hub_client_destroy(session->client);
    loop_destroy(session->loop);
}

struct error *hub_ask(const struct hub_args *args, const char *method, const char *path, struct buffer *body,
                      struct json_tree **out)
{
    SCOPED(hub_session) struct hub_session session = {0};
    TRY(hub_session_init(&session, args));
    return hub_client_ask(session.client, method, path, body ? buffer_text(body) : NULL, out);
}

struct error *hub_delete_member(const struct hub_args *args, const struct invocation *call, const char *collection,
                                const char *done)
{
    const char *name = call->operands.items[0];
    SCOPED(buffer) struct buffer path = {0};
    buffer_printf(&path, "%s/", collection);
    url_put_encoded(&path, name);
    TRY(hub_ask(args, "DELETE", buffer_text(&path), NULL, NULL));
    console_line("%s %s", done, name);
    return NULL;
}

struct error *hub_print_new_token(const struct hub_args *args, const char *collection, struct buffer *body)
{
    AUTO(json_tree) struct json_tree *answer = NULL;
    TRY(hub_ask(args, "POST", collection, body, &answer));
    const char *token = json_text(json_member(&answer->root, "token"), NULL);
    if (!token)
        return error_create(ERROR_UNREACHABLE, "the server's answer has no token");
    AUTO(output) struct output *out = NULL;
    TRY(output_open(NULL, &out));
    text_put_printable(&out->buffer, token);
    buffer_put_char(&out->buffer, '\n');
    TRY(output_commit(out));
    console_line("This token, named %s, is shown only now.", json_text(json_member(&answer->root, "name"), ""));
    return NULL;
}

// People are shown labels as they would type them, and of a list only its length.
static struct value value_of(const struct json_node *node, enum show_format format, struct arena *arena)
{
    if (!node || node->type == JSON_NULL)
        return value_none();
    if (node->type == JSON_STRING)
        return value_text(node->text);
    if (node->type == JSON_BOOL)
        return value_bool(json_is_true(node));
    if (node->type == JSON_NUMBER)
        return json_whole(node, -1) >= 0 ? value_integer(json_whole(node, -1)) : value_number(json_double(node, 0));

    SCOPED(buffer) struct buffer text = {0};
    if (format == SHOW_JSON || format == SHOW_CSV) {
        json_put_node(&(struct json){&text}, node);
        return value_json(arena_strdup(arena, buffer_text(&text)));
    }
    if (node->type == JSON_ARRAY) {
        int64_t count = 0;
        for (const struct json_node *item = node->first; item; item = item->next)
            count++;
        return value_integer(count);
    }
    SCOPED(fields) struct fields labels = {0};
    json_take_fields(node, &labels);
    labels_put(&text, &labels);
    return value_text(arena_strdup(arena, buffer_text(&text)));
}

void hub_add_row(struct table *table, const struct json_node *object, enum show_format format)
{
    SCOPED(arena) struct arena arena = {0};
    struct value *row = ARENA_NEW(&arena, struct value, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        row[i] = value_of(json_member(object, table->columns[i].key), format, &arena);
    table_add_row(table, row);
}

struct error *hub_show_list(const struct hub_list_args *args, const char *name, const struct column *columns,
                            size_t column_count, const char *if_empty)
{
    AUTO_FREE char *path = xasprintf("/%s", name);
    AUTO(json_tree) struct json_tree *answer = NULL;
    TRY(hub_ask(&args->hub, "GET", path, NULL, &answer));
    AUTO(report) struct report *report = report_create(name, NULL);
    struct table *table = report_add_table(report, name, "", columns, column_count);
    for (const struct json_node *item = json_first(json_member(&answer->root, name)); item; item = item->next)
        hub_add_row(table, item, args->show.format);
    if (!table->row_count && args->show.format == SHOW_TEXT)
        console_line("%s", if_empty);
    return show_report(report, &args->show);
}

struct table *hub_add_profile_table(struct report *report)
{
    static const struct column columns[] = {
        {"id", "ID", UNIT_ID, ROLE_KEY},
        {"time", "Time"},
        {"service", "Service"},
        {"version", "Version"},
        {"schedule", "Schedule"},
        {"agent", "Agent"},
        {"findings", "Findings", UNIT_COUNT},
        {"verdict", "Verdict"},
        {"culprit", "Culprit"},
        {"previous", NULL, UNIT_ID},
        {"new_findings", NULL, UNIT_COUNT},
        {"severity"},
        {"name"},
        {"kind"},
        {"bytes", NULL, UNIT_BYTES},
        {"sha256"},
        {"received"},
        {"duration_ms", NULL, UNIT_MS},
        {"order", NULL, UNIT_ID},
        {"uploaded_by"},
        {"cpu_cores", NULL, UNIT_NUMBER},
        {"alloc_bytes_per_second", NULL, UNIT_NUMBER},
        {"gc_pause_percent", NULL, UNIT_PERCENT},
        {"labels"},
    };
    return report_add_table(report, "profiles", "", columns, COUNT_OF(columns));
}
