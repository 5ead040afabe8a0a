using System.Diagnostics.Tracing;
using System.Globalization;
#if NET6_0_OR_GREATER
using System.Diagnostics.Metrics;
#endif

namespace Fixture;

// Counters with known values: the EventSource Fixture-Counters and, from .NET 6 on, the Meter Fixture.Meter.
//
// `go` counts and measures; `level N` sets both gauges. With `listen=true` the app has its own listener at one second,
// and with `comma=true` it writes numbers as German does.
sealed class Counters : Scenario
{
    const int Orders = 1234, Measurements = 1000;
    const string AwkwardTag = "a,b \"c\";d";

    readonly CounterSource source = new();
    double level = 42.5;

    public Counters()
    {
        if (Options.Flag("comma"))
        {
            var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
            (culture.NumberFormat.NumberDecimalSeparator, culture.NumberFormat.NumberGroupSeparator) = (",", ".");
            CultureInfo.DefaultThreadCurrentCulture = culture;
        }
        Work.Kept = new PollingCounter("level", source, () => level) { DisplayName = "Level", DisplayUnits = "m" };
        eventOrders = new IncrementingEventCounter("orders", source) { DisplayName = "Orders" };
        listener = Options.Flag("listen") ? new OwnListener() : null;
#if NET6_0_OR_GREATER
        meter.CreateObservableGauge("fixture.level", () => level, "m");
        meter.CreateObservableGauge("fixture.tagged", () => new Measurement<int>(7, KeyValuePair.Create("=who", (object)AwkwardTag)));
        meter.CreateObservableGauge("=1+1", () => double.NaN);
        orders = meter.CreateCounter<int>("fixture.orders", "{order}");
        latency = meter.CreateHistogram<double>("fixture.latency", "ms");
#endif
    }

    readonly IncrementingEventCounter eventOrders;
    readonly OwnListener listener;
#if NET6_0_OR_GREATER
    readonly Meter meter = new("Fixture.Meter");
    readonly Counter<int> orders;
    readonly Histogram<double> latency;
#endif

    public override object Go()
    {
        eventOrders.Increment(Orders);
#if NET6_0_OR_GREATER
        orders.Add(Orders, KeyValuePair.Create("region", (object)"north"), KeyValuePair.Create("paid", (object)"yes"));
        for (int i = 1; i <= Measurements; i++)
            latency.Record(i);
#endif
        return new { level, orders = Orders, tag = AwkwardTag, heard = listener?.Heard ?? 0, written = $"{level}" };
    }

    public override object Command(string line) => level = double.Parse(line.Split(' ')[1], CultureInfo.InvariantCulture);

    sealed class OwnListener : EventListener
    {
        public int Heard;

        protected override void OnEventSourceCreated(EventSource source)
        {
            if (source.Name is "Fixture-Counters" or "System.Runtime")
                EnableEvents(source, EventLevel.Informational, EventKeywords.All, new Dictionary<string, string> { ["EventCounterIntervalSec"] = "1" });
        }

        protected override void OnEventWritten(EventWrittenEventArgs written) => Interlocked.Increment(ref Heard);
    }
}

[EventSource(Name = "Fixture-Counters")]
sealed class CounterSource : EventSource;
