namespace Fixture;

// One busy thread beside sleeping ones, until the process ends. ProcessOrder does a quarter of the work itself and
// calls Crunch for the rest. With `late=true` the thread starts on the first `go`, so its methods are compiled then.
// `rounds` grows with the work done: two answers give the speed between them.
sealed class Hot : Scenario
{
    const int Quarter = 250_000;

    readonly int sleepers = Options.Int("sleepers", 8);
    int threadId;
    long rounds;

    public Hot()
    {
        Work.StartSleepers(sleepers);
        if (!Options.Flag("late"))
            StartOnce();
    }

    public override object Go()
    {
        StartOnce();
        return new
        {
            method = "Hot.Crunch",
            caller = "Hot.ProcessOrder",
            method_self_percent = 75,
            caller_self_percent = 25,
            thread = threadId,
            sleepers,
            rounds = Interlocked.Read(ref rounds),
        };
    }

    void StartOnce()
    {
        if (threadId != 0)
            return;
        Work.Start("busy", Serve);
        SpinWait.SpinUntil(() => Interlocked.Read(ref rounds) > 0);
    }

    void Serve()
    {
        threadId = Work.ThreadId();
        while (true)
            Work.Result = ProcessOrder((ulong)Interlocked.Increment(ref rounds));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong ProcessOrder(ulong state)
    {
        state = Crunch(state);
        for (int i = 0; i < Quarter; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong Crunch(ulong state)
    {
        for (int i = 0; i < 3 * Quarter; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }
}
