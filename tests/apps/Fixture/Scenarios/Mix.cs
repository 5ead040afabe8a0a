namespace Fixture;

// Two methods that take turns for `ms` of CPU time on each `go`. Parse has `share` percent of the work; the command `share N` changes that.
sealed class Mix : Scenario
{
    readonly int milliseconds = Options.Int("ms", 2500);
    int share = Options.Int("share", 40);

    public override object Command(string line) => new { share = share = int.Parse(line.Split(' ')[1]) };

    public override object Go()
    {
        for (double end = CpuMs() + milliseconds; CpuMs() < end;)
            for (int round = 0; round < 100; round++)
                Work.Result = Parse(Render(Work.Result, 100 - share), share);
        return new { method = "Mix.Parse", share };
    }

    static double CpuMs() => Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Parse(ulong state, int units)
    {
        for (int i = 0; i < units * 7001; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static ulong Render(ulong state, int units)
    {
        for (int i = 0; i < units * 7001; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }
}
