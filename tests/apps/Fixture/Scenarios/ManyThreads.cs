namespace Fixture;

// The same work on many threads at once. Each rests now and then, so that they do not starve the sampler.
sealed class ManyThreads : Scenario
{
    readonly int count = Options.Int("threads", 64);
    readonly int milliseconds = Options.Int("ms", 1000), rest = Options.Int("rest", 50);

    public override object Go()
    {
        var threads = new int[count];
        using var together = new Barrier(count);
        Work.OnThreads("worker", count, i =>
        {
            threads[i] = Work.ThreadId();
            together.SignalAndWait();
            SharedWork();
        });
        return new { method = "ManyThreads.SharedWork", threads };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void SharedWork()
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds; Thread.Sleep(rest))
            Work.Spin(3);
    }
}
