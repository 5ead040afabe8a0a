namespace Fixture;

// `count` times, one thread waits about `ms` for a lock that another holds.
sealed class Contention : Scenario
{
    readonly int count = Options.Int("count", 10);
    readonly int milliseconds = Options.Int("ms", 20);
    readonly object gate = new();

    // The threads take turns through this and not through an event, which would have a contended lock of its own.
    volatile bool held;

    public override object Go()
    {
        int waiter = 0;
        var waited = new Stopwatch();
        long before = Monitor.LockContentionCount;
        var thread = Work.Start("waiter", () =>
        {
            waiter = Work.ThreadId();
            for (int i = 0; i < count; i++)
                WaitForLock(waited);
        });
        for (int i = 0; i < count; i++)
            HoldLock();
        thread.Join();
        return new
        {
            count = Monitor.LockContentionCount - before,
            waited_ms = waited.Elapsed.TotalMilliseconds,
            method = "Contention.WaitForLock",
            waiter,
            owner = Work.ThreadId(),
        };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void HoldLock()
    {
        lock (gate)
        {
            long before = Monitor.LockContentionCount;
            held = true;
            SleepUntil(() => Monitor.LockContentionCount > before);
            Thread.Sleep(milliseconds);
        }
        SleepUntil(() => !held);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void WaitForLock(Stopwatch waited)
    {
        SleepUntil(() => held);
        waited.Start();
        lock (gate)
            waited.Stop();
        held = false;
    }

    static void SleepUntil(Func<bool> condition)
    {
        while (!condition())
            Thread.Sleep(1);
    }
}
