using System.Collections;

namespace Strangers;

/// <summary>Sums meter readings in a collection from before generics, which boxes each key and each sum.</summary>
static class MeterRollup
{
    readonly record struct Reading(int Meter, double KilowattHours);

    static readonly Reading[] Batch = [.. Enumerable.Range(0, 50_000).Select(i => new Reading(i % 64, i % 13 * 0.25))];
    static readonly Hashtable Totals = [];

    public static string Summary { get; private set; }

    public static void Run()
    {
        Stage.Repeat("rollup", 1, () =>
        {
            AddToUntypedTotals(Batch);
            Summary = $"{Totals.Count} meters, the first at {Totals[0]:F1} kWh";
        });
        Stage.Serve();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AddToUntypedTotals(Reading[] readings)
    {
        foreach (var reading in readings)
            Totals[reading.Meter] = (double)(Totals[reading.Meter] ?? 0.0) + reading.KilowattHours;
    }
}
