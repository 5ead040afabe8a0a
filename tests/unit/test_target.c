#include "check.h"

#include "target/dotnet.h"
#include "target/ipc.h"

#define WORDS(text) text, sizeof(text)

TEST(an_app_is_named_by_its_entry_point)
{
    static const struct {
        const char *arguments;
        size_t size;
        const char *name;
        bool is_sdk_tool;
    } cases[] = {
        {WORDS("/usr/bin/dotnet\0/app/Orders.Api.dll\0other.dll"), "Orders.Api", false},
        {WORDS("./Orders.Api\0plugin.dll"), "Orders.Api", false},
        {WORDS("dotnet\0exec\0--depsfile\0a.deps.json\0/dotnet/sdk/10.0.100/testhost.dll"), "testhost", false},
        {WORDS("dotnet\0test\0Checks.dll"), "dotnet", true},
        {WORDS("dotnet\0/dotnet/sdk/10.0.100/Some.Tool.dll"), "Some.Tool", true},
        {WORDS("dotnet\0/src/sdk/Client.dll"), "Client", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(process) struct process process = {0};
        process_set_arguments(&process, cases[i].arguments, cases[i].size);
        assert_string_equal(process.name, cases[i].name);
        assert_int_equal(dotnet_is_sdk_tool(&process), cases[i].is_sdk_tool);
    }
}

TEST(a_name_cannot_confuse_the_stat_file)
{
    struct task_stat stat;
    assert_true(procfs_parse_stat("7 (a) R 9 (b) S 42 1 1 0 -1 4 0 0 0 0 3 2 0 0 20 0 8 0 555 100 0 1", &stat));
    assert_string_equal(stat.name, "a) R 9 (b");
    assert_true(stat.state == 'S' && stat.parent == 42 && stat.start_ticks == 555);
    assert_int_equal(stat.user_ns, procfs_ticks_to_ns(3));
    assert_false(procfs_parse_stat("7 (a)", &stat));
    assert_int_equal(procfs_inner_id("Name:\tNSpid:\t3\nNSpid:\t900\t17\t1\nNSsid:\t5\n", 900), 1);
}

TEST(a_command_is_spelled_as_the_protocol_says)
{
    static const char expected[] = "DOTNET_IPC_V1\0\x39\0\x02\x03\0\0" // 57 bytes of CollectTracing2
                                   "\x07\0\0\0\x01\0\0\0\x01"          // 7 MB, nettrace, with rundown
                                   "\x01\0\0\0\x10\0\0\0\0\0\0\0\x04\0\0\0"
                                   "\x02\0\0\0P\0\0\0\0\0\0\0";
    SCOPED(buffer) struct buffer message = {0};
    struct provider provider = {"P", 0x10, LEVEL_INFORMATIONAL};
    assert_succeeds(ipc_collect_tracing(&message, &(struct ipc_tracing){&provider, 1, 7, IPC_USUAL_RUNDOWN}));
    assert_int_equal(message.size, sizeof expected - 1);
    assert_memory_equal(message.data, expected, message.size);

    assert_fails(ipc_collect_tracing(&message, &(struct ipc_tracing){&provider, 0, 7}));
    assert_fails(ipc_collect_tracing(&message, &(struct ipc_tracing){&provider, 1, 0}));
    assert_fails(ipc_collect_tracing(&message, &(struct ipc_tracing){&(struct provider){""}, 1, 7}));
}

RUN_TESTS(cmocka_unit_test(an_app_is_named_by_its_entry_point), cmocka_unit_test(a_name_cannot_confuse_the_stat_file),
          cmocka_unit_test(a_command_is_spelled_as_the_protocol_says))
