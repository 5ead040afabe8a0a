namespace Fixture;

// Outside the protocol: writes exactly `mb` million bytes to each of its two output streams, and exits with 7.
sealed class Noisy : Scenario
{
    public Noisy()
    {
        byte[] lines = Enumerable.Range(1, 50_000).Select(i => (byte)(i % 100 == 0 ? '\n' : 'x')).ToArray();
        using Stream output = Console.OpenStandardOutput(), error = Console.OpenStandardError();
        for (long left = Options.Int("mb", 100) * 1_000_000L; left > 0; left -= lines.Length)
        {
            output.Write(lines);
            error.Write(lines);
        }
        Environment.Exit(7);
    }

    public override object Go() => throw new InvalidOperationException("the process has already exited");
}
