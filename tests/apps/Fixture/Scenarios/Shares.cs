namespace Fixture;

// Three methods without a loop, and so without a safe point, that take 70, 20 and 10% of one busy thread. They have the
// same body, in which each step waits for the last, and differ in how often they are called. A round
// lasts for many sampling periods, which leaves little to chance.
// With `late=true` the thread starts on the first `go`.
sealed class Shares : Scenario
{
    const MethodImplOptions Alone = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    bool started;

    public Shares()
    {
        Work.StartSleepers(Options.Int("sleepers", 200));
        if (!Options.Flag("late"))
            Go();
    }

    public override object Go()
    {
        if (!started)
            Work.Start("busy", Serve);
        started = true;
        return new Dictionary<string, int> { ["Shares.Large"] = 70, ["Shares.Medium"] = 20, ["Shares.Small"] = 10 };
    }

    [MethodImpl(Alone)]
    static void Serve()
    {
        for (ulong state = 1; ; Work.Result = state)
        {
            for (int i = 0; i < 700_000; i++)
                state = Large(state);
            for (int i = 0; i < 200_000; i++)
                state = Medium(state);
            for (int i = 0; i < 100_000; i++)
                state = Small(state);
        }
    }

    [MethodImpl(Alone)]
    static ulong Large(ulong state) => Step16(Step16(state));

    [MethodImpl(Alone)]
    static ulong Medium(ulong state) => Step16(Step16(state));

    [MethodImpl(Alone)]
    static ulong Small(ulong state) => Step16(Step16(state));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Step16(ulong state) => Step4(Step4(Step4(Step4(state))));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Step4(ulong state) => Step(Step(Step(Step(state))));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Step(ulong state) => state * state + (state >> 29);
}
