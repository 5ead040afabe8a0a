namespace Fixture;

// A service at a steady pace: `rate` requests a second, which take 1 ms to parse, 2 to render and 1 to store, beside a
// poller that takes a tenth of a core whatever the traffic. The commands `rate N` and `parse MS` change that.
sealed class Traffic : Scenario
{
    const MethodImplOptions Alone = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    const int Threads = 3;

    static readonly long stepsPerMs = Calibrate();
    volatile int rate = Options.Int("rate", 50), parseMs = 1;

    public Traffic()
    {
        for (int i = 0; i < Threads; i++)
            Work.Start($"serving {i}", Serve);
    }

    public override object Go() => new { method = "Fixture.Traffic.Parse" };

    public override object Command(string line)
    {
        string[] words = line.Split(' ');
        if (words[0] == "rate")
            rate = int.Parse(words[1]);
        else
            parseMs = int.Parse(words[1]);
        return Go();
    }

    // Each thread does both kinds of work, so a busy machine changes the pace and not the shares. The pauses vary, so that no
    // sampler's period falls in step with them.
    [MethodImpl(Alone)]
    void Serve()
    {
        var clock = Stopwatch.StartNew();
        var random = new Random(1);
        for (double due = 0, requests = 0; ; due += 10 * Threads * (0.5 + random.NextDouble()))
        {
            double now = clock.Elapsed.TotalMilliseconds;
            due = Math.Max(due, now - 200);
            if (due > now + 1)
                Thread.Sleep((int)(due - now));
            Work.Result = Poll(Work.Result);
            for (requests += rate / 100.0; requests >= 1; requests--)
                Work.Result = Store(Render(Parse(Work.Result, parseMs)));
        }
    }

    static long Calibrate() => (long)(200_000 / Enumerable.Range(0, 50).Min(_ =>
    {
        var clock = Stopwatch.StartNew();
        Work.Result = Measure(1);
        return clock.Elapsed.TotalMilliseconds;
    }));

    [MethodImpl(Alone)]
    static ulong Measure(ulong state) => Steps(state, 200_000);

    [MethodImpl(Alone)]
    static ulong Parse(ulong state, int ms) => Steps(state, ms * stepsPerMs);

    [MethodImpl(Alone)]
    static ulong Render(ulong state) => Steps(state, 2 * stepsPerMs);

    [MethodImpl(Alone)]
    static ulong Store(ulong state) => Steps(state, stepsPerMs);

    [MethodImpl(Alone)]
    static ulong Poll(ulong state) => Steps(state, stepsPerMs);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Steps(ulong state, long count)
    {
        for (long i = 0; i < count; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }
}
