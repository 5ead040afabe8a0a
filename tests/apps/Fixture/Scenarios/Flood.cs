using System.Diagnostics.Tracing;

namespace Fixture;

// `count` events Fixture-Flood/Numbered, as fast as one thread can write them. The next `go` carries on counting.
sealed class Flood : Scenario
{
    readonly FloodSource source = new();
    readonly int count = Options.Int("count", 100_000);
    readonly string padding = new('x', Options.Int("padding", 0));
    int next;

    public override object Go()
    {
        int first = next;
        while (next < first + count)
            source.Numbered(next++, padding);
        return new { count, first, last = next - 1, thread = Work.ThreadId() };
    }
}

[EventSource(Name = "Fixture-Flood")]
sealed class FloodSource : EventSource
{
    [Event(1)]
    public void Numbered(int number, string padding) => WriteEvent(1, number, padding);
}
