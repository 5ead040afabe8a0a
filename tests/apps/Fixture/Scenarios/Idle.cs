namespace Fixture;

// Does nothing: a process to list, reach or stop.
sealed class Idle : Scenario
{
    public Idle() => Work.StartSleepers(Options.Int("sleepers", 0));

    public override object Go() => new { pid = Process.GetCurrentProcess().Id, runtime = Environment.Version.ToString() };
}
