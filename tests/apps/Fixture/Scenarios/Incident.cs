namespace Fixture;

// A process that has run for a while when something goes wrong. A busy thread writes Fixture-Flood/Numbered all along,
// `rate` of them each 10 ms. `go` writes one whose padding is "planted", and then throws.
sealed class Incident : Scenario
{
    readonly FloodSource source = new();
    readonly string padding = new('x', Options.Int("padding", 0));
    readonly int rate = Options.Int("rate", 10);
    int next;

    public Incident()
    {
        Work.StartSleepers(3);
        Work.Start("chatter", Chatter);
    }

    public override object Go()
    {
        source.Numbered(-1, "planted");
        Exceptions.ThrowAndCatch();
        return new { written = Volatile.Read(ref next), method = "Incident.Chatter", sleepers = 3 };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Chatter()
    {
        for (; ; Thread.Sleep(7))
        {
            for (int i = 0; i < rate; i++)
                source.Numbered(next++, padding);
            Work.Spin(3);
        }
    }
}
