namespace Fixture;

// Work at the bottom of a recursion that is deeper than the 100 frames that the runtime records.
sealed class DeepStack : Scenario
{
    readonly int depth = Options.Int("depth", 300);
    readonly int milliseconds = Options.Int("ms", 500);

    public override object Go() => new { method = "DeepStack.Descend", leaf = "Work.Spin", depth = Descend(depth) };

    // Without optimisation the recursion cannot become a loop.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    int Descend(int remaining)
    {
        if (remaining > 1)
            return Descend(remaining - 1) + 1;
        Work.Spin(milliseconds);
        return 1;
    }
}
