namespace Strangers;

/// <summary>One thread downloads prices while it holds the lock that all the readers need.</summary>
static class PriceFeed
{
    static readonly object Gate = new();
    static readonly Dictionary<int, decimal> Prices = [];
    static long valued;

    public static void Run()
    {
        Stage.Repeat("reload", 8, ReloadWhileLocked);
        for (int i = 0; i < 8; i++)
            Stage.Repeat($"valuation {i}", 2, () => Interlocked.Add(ref valued, (long)(100 * PriceOf(Random.Shared.Next(500)))));
        Stage.Serve();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static decimal PriceOf(int instrument)
    {
        lock (Gate)
            return Prices.GetValueOrDefault(instrument);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReloadWhileLocked()
    {
        lock (Gate)
        {
            Thread.Sleep(150); // the exchange's answer
            for (int instrument = 0; instrument < 500; instrument++)
                Prices[instrument] = Random.Shared.Next(1000, 9000) / 100m;
        }
    }
}
