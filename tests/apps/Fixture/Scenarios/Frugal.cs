namespace Fixture;

// One busy thread, whose time all goes to Compute, and whose allocations are all made in Allocate.
sealed class Frugal : Scenario
{
    public Frugal() => Work.Start("busy", Serve);

    public override object Go() => new { costly = "Frugal.Compute", allocating = "Frugal.Allocate" };

    static void Serve()
    {
        for (; ; Allocate())
            Work.Result = Compute(Work.Result);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Allocate() => Work.Kept = new byte[60_000];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong Compute(ulong state)
    {
        for (int i = 0; i < 500_000; i++)
            state = state * 6364136223846793005 + (state >> 29);
        return state;
    }
}
