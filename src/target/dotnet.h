// What can be told about a runtime from outside, without asking it.
#pragma once
#include "target/process.h"

// Whether the process runs .NET. Sets `process->runtime` where a path gives the version away.
bool dotnet_detect(struct process *process);

// The section of a program in which the Native AOT compiler puts managed code.
#define DOTNET_AOT_SECTION "__managedcode"
#define DOTNET_AOT_HINT "publish it with -p:EventSourceSupport=true"

// Whether its program was compiled with Native AOT.
bool dotnet_is_aot(const struct process *process);

// Whether it is the `dotnet` command, a compiler, MSBuild or a test runner, and so not the app that they serve.
bool dotnet_is_sdk_tool(const struct process *process);

// Whether `command` asks the SDK for work of its own, such as `dotnet build`, and so will start no app.
bool dotnet_command_is_sdk_work(char *const *command);

// The name of the variable that has turned its diagnostics off, or NULL.
const char *dotnet_disabling_variable(const struct process *process);
