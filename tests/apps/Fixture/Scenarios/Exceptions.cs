namespace Fixture;

// Exactly `count` exceptions, thrown and caught.
sealed class Exceptions : Scenario
{
    readonly int count = Options.Int("count", 25);

    public override object Go()
    {
        for (int i = 0; i < count; i++)
            ThrowAndCatch();
        return Answers(count);
    }

    public static object Answers(long count) =>
        new { count, type = "Fixture.PlantedException", message = "planted", method = "Exceptions.Throw" };

    public static void ThrowAndCatch()
    {
        try
        {
            Throw();
        }
        catch (PlantedException)
        {
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw() => throw new PlantedException();
}

sealed class PlantedException() : Exception("planted");
