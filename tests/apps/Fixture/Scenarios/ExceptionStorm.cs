namespace Fixture;

// As many exceptions as one thread can throw in `ms`.
sealed class ExceptionStorm : Scenario
{
    readonly int milliseconds = Options.Int("ms", 3000);

    public override object Go()
    {
        long count = 0;
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds; count++)
            Exceptions.ThrowAndCatch();
        return Exceptions.Answers(count);
    }
}
