// The upload spool, and a folder as a store.
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/outbox.h"
#include "net/store.h"

struct office {
    struct loop *loop;
    char folder[40];
    struct outbox *outbox;
    const char *down;  // the destination that fails
    struct buffer log; // `+` and what arrived, `-` and what was dropped
    int failures;
    struct error *outcome;
};

static void write_file(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *path = xasprintf("%s%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
}

static void send_parcel(void *context, struct parcel *parcel)
{
    struct office *office = context;
    bool fails = office->down && text_equal(parcel->destination, office->down);
    char text[100] = "";
    assert_int_equal(read(parcel->fd, text, sizeof text - 1), parcel->size);
    assert_string_equal(fields_get(&parcel->notes, "copy"), text);
    if (!fails)
        buffer_printf(&office->log, "+%s", text);
    office->failures += fails;
    outbox_sent(office->outbox, parcel, fails ? PARCEL_TRY_LATER : PARCEL_DONE);
}

static void note_drop(void *context, const struct parcel *parcel)
{
    buffer_printf(&((struct office *)context)->log, "-%s", fields_get(&parcel->notes, "copy"));
}

static struct error *open_outbox(struct office *office, struct outbox **out)
{
    return outbox_open(office->loop,
                       &(struct outbox_options){office->folder, 10, 100, {0}, send_parcel, note_drop, office}, out);
}

static void office_init(struct office *office)
{
    *office = (struct office){.folder = "/tmp/test-outbox-XXXXXX"};
    assert_non_null(mkdtemp(office->folder));
    assert_succeeds(loop_create(&office->loop));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void office_deinit(struct office *office)
{
    outbox_destroy(office->outbox);
    loop_destroy(office->loop);
    buffer_deinit(&office->log);
    nftw(office->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void quit(void *loop)
{
    loop_quit(loop);
}

// Lets everything happen that is due now.
static void settle(struct office *office)
{
    struct watch *timer = watch_period(office->loop, 5 * NS_PER_MS, quit, office->loop);
    loop_run(office->loop);
    watch_destroy(timer);
}

static void post(struct office *office, const char *destination, const char *text)
{
    AUTO_FREE char *path = outbox_draft_path(office->outbox);
    write_file(path, "", text);
    SCOPED(fields) struct fields notes = {0};
    fields_add(&notes, "copy", "%s", text);
    assert_succeeds(outbox_add(office->outbox, path, destination, &notes, NULL));
    settle(office);
}

static size_t count_files(const struct office *office)
{
    SCOPED(interner) struct interner names = {0};
    assert_succeeds(file_list_folder(office->folder, &names));
    return names.entries.count;
}

TEST(the_oldest_give_way_and_the_rest_outlive_a_restart)
{
    SCOPED(office) struct office office;
    office_init(&office);
    office.down = "far";
    assert_succeeds(open_outbox(&office, &office.outbox));
    post(&office, "far", "aaaa");
    post(&office, "far", "bbbb");
    post(&office, "near", "here");
    post(&office, "far", "cccc");
    post(&office, "far", "far too large");
    post(&office, "near", "large but welcome");
    assert_string_equal(buffer_text(&office.log), "+here-aaaa-far too large+large but welcome");
    assert_true(office.failures >= 4);

    struct outbox *second = NULL;
    AUTO(error) struct error *taken = open_outbox(&office, &second);
    assert_true(taken && taken->errnum == EWOULDBLOCK);

    outbox_destroy(STEAL(office.outbox));
    office.down = NULL;
    office.log.size = 0;
    assert_succeeds(open_outbox(&office, &office.outbox));
    settle(&office);
    assert_string_equal(buffer_text(&office.log), "+bbbb+cccc");
    assert_int_equal(count_files(&office), 0);
}

TEST(a_folder_of_format_1_is_read_and_tidied)
{
    SCOPED(office) struct office office;
    office_init(&office);
    static const char *const files[][2] = {
        {"/000000000000000000000001.data", "whole"},
        {"/000000000000000000000001.json",
         "{\"version\":1,\"destination\":\"a\",\"size\":5,\"notes\":{\"copy\":\"whole\"}}"},
        {"/000000000000000000000002.data", "cut"},
        {"/000000000000000000000002.json", "{\"version\":1,\"destination\":\"a\",\"size\":5,\"notes\":{}}"},
        {"/000000000000000000000003.data", "never described"},
        {"/000000000000000000000004.draft", "never added"},
        // These three stay.
        {"/000000000000000000000005.data", "of a later release"},
        {"/000000000000000000000005.json", "{\"version\":2}"},
        {"/notes.data", "not ours"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_file(office.folder, files[i][0], files[i][1]);
    assert_succeeds(open_outbox(&office, &office.outbox));
    settle(&office);
    assert_string_equal(buffer_text(&office.log), "+whole");
    assert_int_equal(count_files(&office), 3);

    outbox_destroy(STEAL(office.outbox));
    assert_int_equal(chmod(office.folder, 0777), 0);
    assert_fails(open_outbox(&office, &office.outbox));
}

static void end_transfer(void *context, struct error *err, const char *location)
{
    (void)location;
    struct office *office = context;
    office->outcome = err;
    loop_quit(office->loop);
}

static struct error *await(struct office *office, struct transfer *transfer)
{
    loop_run(office->loop);
    transfer_destroy(transfer);
    return STEAL(office->outcome);
}

TEST(a_folder_gives_back_what_it_was_given)
{
    SCOPED(office) struct office office;
    office_init(&office);
    AUTO(store) struct store *store = NULL;
    assert_succeeds(store_open(office.folder, &store));
    SCOPED(buffer) struct buffer bytes = {0};
    for (uint64_t seed = 1; bytes.size < 9 * MIB;)
        buffer_put_u64(&bytes, random_next(&seed));
    AUTO_CLOSE int original = -1, copy = -1;
    assert_succeeds(file_create_unlinked(&original));
    assert_succeeds(file_create_unlinked(&copy));
    assert_int_equal(file_write_all(original, bytes.data, bytes.size), 0);

    struct loop *loop = office.loop;
    assert_succeeds(
        await(&office, store_put(store, loop, &(struct store_object){"a/b/c"}, original, end_transfer, &office)));
    assert_succeeds(await(&office, store_get(store, loop, "a/b/c", copy, end_transfer, &office)));
    AUTO_FREE char *back = xmalloc(bytes.size + 1);
    assert_int_equal(pread(copy, back, bytes.size + 1, 0), bytes.size);
    assert_true(memcmp(back, bytes.data, bytes.size) == 0);

    for (int twice = 0; twice < 2; twice++)
        assert_succeeds(await(&office, store_delete(store, loop, "a/b/c", end_transfer, &office)));
    AUTO(error) struct error *missing = await(&office, store_get(store, loop, "a/b/c", copy, end_transfer, &office));
    assert_true(missing && missing->errnum == ENOENT);
    const char *wrong[] = {"", "/a", "../a", "a/../b", "a//b", "a/"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(
            await(&office, store_put(store, loop, &(struct store_object){wrong[i]}, original, end_transfer, &office)));
}

RUN_TESTS(cmocka_unit_test(the_oldest_give_way_and_the_rest_outlive_a_restart),
          cmocka_unit_test(a_folder_of_format_1_is_read_and_tidied),
          cmocka_unit_test(a_folder_gives_back_what_it_was_given))
