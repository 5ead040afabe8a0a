namespace Fixture;

// All work is done by threads that live for a few milliseconds, one after another.
sealed class Churn : Scenario
{
    public Churn() => Work.Start("spawner", Spawn);

    public override object Go() => new { method = "Work.Spin" };

    static void Spawn()
    {
        while (true)
            Work.Start("brief", () => Work.Spin(20)).Join();
    }
}
