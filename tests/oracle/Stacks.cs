using Microsoft.Diagnostics.Tracing.Etlx;

namespace Oracle;

// The distinct call stacks of some events, leaf first, with the names that PerfView would show; "?" for none.
static class Stacks
{
    public static object Read(string path, string[] filters)
    {
        var folder = Directory.CreateTempSubdirectory();
        try
        {
            string plain = Path.Combine(folder.FullName, "plain.nettrace");
            using (Stream from = Recording.Unpack(path), to = File.Create(plain))
                from.CopyTo(to);
            using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(plain));
            return log.Events.Where(e => Recording.Matches(e, filters))
                .Select(e => string.Join('\n', Frames(e.CallStack())))
                .CountBy(stack => stack)
                .OrderByDescending(pair => pair.Value)
                .Select(pair => new { count = pair.Value, frames = pair.Key.Split('\n', StringSplitOptions.RemoveEmptyEntries) })
                .ToList();
        }
        finally
        {
            folder.Delete(recursive: true);
        }
    }

    static IEnumerable<string> Frames(TraceCallStack stack)
    {
        for (; stack != null; stack = stack.Caller)
            yield return stack.CodeAddress.FullMethodName is { Length: > 0 } name ? name : "?";
    }
}
