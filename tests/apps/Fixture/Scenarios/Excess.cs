using System.Diagnostics.Tracing;

namespace Fixture;

// More than a monitor keeps: `series` counters in the EventSource Fixture-Excess, and at `go`, `count` exceptions with
// messages of `length` characters. They come slowly enough not to pass for a storm.
sealed class Excess : Scenario
{
    readonly ExcessSource source = new();
    readonly int count = Options.Int("count", 1);
    readonly string message = new('m', Options.Int("length", 10));

    public Excess() => Work.Kept = Enumerable.Range(0, Options.Int("series", 0))
        .Select(i => new PollingCounter($"series-{i}", source, () => i)).ToArray();

    public override object Go()
    {
        for (int i = 0; i < count; i++)
        {
            try
            {
                throw new InvalidOperationException(message);
            }
            catch (InvalidOperationException)
            {
                Thread.Sleep(1);
            }
        }
        return new { count };
    }
}

[EventSource(Name = "Fixture-Excess")]
sealed class ExcessSource : EventSource;
