using System.IO.Compression;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.EventPipe;
using Microsoft.Diagnostics.Tracing.Parsers;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Oracle;

static class Recording
{
    // Opens a plain, gzip or zip file, with the parsers that know the runtime's events and any EventSource's.
    public static EventPipeEventSource Open(string path)
    {
        var source = new EventPipeEventSource(Unpack(path));
        TraceEventParser[] parsers =
        [
            source.Clr,
            source.Dynamic,
            new ClrRundownTraceEventParser(source),
            new ClrPrivateTraceEventParser(source),
            new SampleProfilerTraceEventParser(source),
            new UniversalSystemTraceEventParser(source),
        ];
        // A parser decodes only the events that somebody has subscribed to.
        foreach (var parser in parsers)
            parser.All += _ => { };
        return source;
    }

    public static Stream Unpack(string path) => Path.GetExtension(path) switch
    {
        ".gz" => new GZipStream(File.OpenRead(path), CompressionMode.Decompress),
        ".zip" => ZipFile.OpenRead(path).Entries.MaxBy(entry => entry.Length).Open(),
        _ => File.OpenRead(path),
    };

    // A filter is PROVIDER, PROVIDER/NAME or PROVIDER/ID. No filters match every event.
    public static bool Matches(TraceEvent e, string[] filters) =>
        filters.Length == 0 || filters.Any(filter =>
            filter == e.ProviderName || filter == $"{e.ProviderName}/{e.EventName}" || filter == $"{e.ProviderName}/{(int)e.ID}");
}
