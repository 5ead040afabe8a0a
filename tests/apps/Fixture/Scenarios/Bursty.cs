namespace Fixture;

// One thread that never rests, one that works for a moment and then sleeps four times as long, and sleeping ones. How
// much CPU time the two get depends on the machine, so the answer is their ids, by which /proc tells.
sealed class Bursty : Scenario
{
    volatile int steadyThread, burstyThread;

    public Bursty()
    {
        Work.StartSleepers(Options.Int("sleepers", 20));
        Work.Start("steady", Steady);
        Work.Start("bursty", Intermittent);
        SpinWait.SpinUntil(() => steadyThread != 0 && burstyThread != 0);
    }

    public override object Go() =>
        new Dictionary<string, int> { ["Bursty.Grind"] = steadyThread, ["Bursty.Sprint"] = burstyThread };

    void Steady()
    {
        for (steadyThread = Work.ThreadId(); ; )
            Work.Result = Grind(Work.Result);
    }

    void Intermittent()
    {
        for (burstyThread = Work.ThreadId(); ; Thread.Sleep(8))
            Work.Result = Sprint(Work.Result);
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Grind(ulong state)
    {
        for (int i = 0; i < 1_500_000; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Sprint(ulong state)
    {
        for (int i = 0; i < 1_500_000; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }
}
