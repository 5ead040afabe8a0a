using System.Diagnostics.Tracing;

namespace Patients;

public static class Carriers
{
    [Patient("threadpool-starvation")]
    public static void Start() => Load.Worker("orders", 20, () => Task.Run(ShippingCost));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static decimal ShippingCost() => AskCarrierAsync().Result + 1;

    static async Task<decimal> AskCarrierAsync()
    {
        await Task.Delay(1500);
        return 4.5m;
    }
}

public static class Stock
{
    static readonly Dictionary<int, int> Reserved = [];

    [Patient("lock-contention")]
    public static void Start()
    {
        for (int i = 0; i < 4; i++)
            Load.Worker($"till {i}", 1, () => Reserve(Random.Shared.Next(100)));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Reserve(int product)
    {
        lock (Reserved)
        {
            Reserved[product] = Reserved.GetValueOrDefault(product) + 1;
            Thread.Sleep(10);
        }
    }
}

public static class Bank
{
    static readonly object Accounts = new(), Ledger = new();

    [Patient("deadlock")]
    public static void Start()
    {
        Load.Worker("payments", 1, Transfer);
        Load.Worker("auditor", 1, Reconcile);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Transfer()
    {
        lock (Accounts)
        {
            Thread.Sleep(100);
            lock (Ledger)
                Thread.Sleep(1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Reconcile()
    {
        lock (Ledger)
        {
            Thread.Sleep(100);
            lock (Accounts)
                Thread.Sleep(1);
        }
    }
}

public static class Prices
{
    [Patient("waiting")]
    public static Task Start() => Load.ServeAsync(app => app.MapGet("/price", ConvertAsync), "/price", 4, 10);

    static async Task<decimal> ConvertAsync() => 19.90m * await FetchRateAsync();

    static async Task<decimal> FetchRateAsync()
    {
        await Task.Delay(300);
        return 1.08m;
    }
}

[EventSource(Name = "Patients-Telemetry")]
public sealed class Telemetry : EventSource
{
    [Patient("recording-quality")]
    public static void Start()
    {
        var telemetry = new Telemetry();
        string detail = new('x', 4000);
        Load.Worker("telemetry", 200, () =>
        {
            for (int i = 0; i < 1500; i++)
                telemetry.Step(detail);
        });
    }

    [Event(1)]
    public void Step(string detail) => WriteEvent(1, detail);
}
