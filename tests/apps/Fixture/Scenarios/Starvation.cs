namespace Fixture;

// Blocks every pool thread until the pool has added `extra` threads beyond its minimum.
sealed class Starvation : Scenario
{
    readonly int extra = Options.Int("extra", 2);

    public override object Go()
    {
        ThreadPool.GetMinThreads(out int minimum, out _);
        int wanted = minimum + extra, running = 0, before = ThreadPool.ThreadCount;
        // On a busy machine the pool would add one more thread after the count below was taken.
        ThreadPool.GetMaxThreads(out _, out int ports);
        ThreadPool.SetMaxThreads(wanted, ports);
        for (int i = 0; i < wanted; i++)
            ThreadPool.QueueUserWorkItem(_ =>
            {
                Interlocked.Increment(ref running);
                Thread.Sleep(Timeout.Infinite);
            });
        while (Volatile.Read(ref running) < wanted)
            Thread.Sleep(10);
        return new { threads = ThreadPool.ThreadCount, started = ThreadPool.ThreadCount - before, extra };
    }
}
