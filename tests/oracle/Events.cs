using System.Collections;
using Microsoft.Diagnostics.Tracing;

namespace Oracle;

// Decoded events, in time order.
static class Events
{
    public static object Read(string path, string[] filters)
    {
        var events = new List<object>();
        using var source = Recording.Open(path);
        source.AllEvents += e =>
        {
            if (Recording.Matches(e, filters))
                events.Add(Describe(e));
        };
        source.Process();
        return events;
    }

    static object Describe(TraceEvent e) => new
    {
        time_ms = e.TimeStampRelativeMSec,
        thread = e.ThreadID,
        provider = e.ProviderName,
        id = (int)e.ID,
        version = e.Version,
        name = e.EventName,
        fields = Fields(e),
    };

    // EventSource.Write wraps its fields in one structure without a name.
    static object Fields(TraceEvent e) => e.PayloadNames is [""]
        ? Raw(e.PayloadValue(0))
        : e.PayloadNames.Index().DistinctBy(field => field.Item)
            .ToDictionary(field => field.Item, field => Raw(e.PayloadValue(field.Index)));

    // Enumerations as numbers, times in UTC, and structures as objects.
    static object Raw(object value) => value switch
    {
        Enum member => Convert.ChangeType(member, member.GetTypeCode()),
        DateTime time => time.ToUniversalTime(),
        IDictionary<string, object> structure => structure.ToDictionary(field => field.Key, field => Raw(field.Value)),
        IEnumerable items and not string => items.Cast<object>().Select(Raw).ToList(),
        _ => value,
    };
}
