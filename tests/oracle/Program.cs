// An independent reading of a recording, by Microsoft's TraceEvent, the library behind PerfView, and of a dump, by
// ClrMD. Prints JSON.

using System.Text.Json;
using System.Text.Json.Serialization;
using Oracle;

object result = args switch
{
    ["info", var file] => Info.Read(file),
    ["events", var file, .. var filters] => Events.Read(file, filters),
    ["gc", var file] => Collections.Read(file),
    ["stacks", var file, .. var filters] => Stacks.Read(file, filters),
    ["dump", var file] => Dump.Read(file),
    _ => throw new ArgumentException("usage: Oracle info|gc|dump FILE, or Oracle events|stacks FILE [PROVIDER[/EVENT]...]"),
};

using var output = Console.OpenStandardOutput();
JsonSerializer.Serialize(output, result, new JsonSerializerOptions
{
    NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals,
});
