namespace Fixture;

// Each `go` leaks `count` more objects in the way that `through` names, beside a larger cache that never changes.
sealed class Leak : Scenario
{
    static readonly Dictionary<int, CachedPage> Cache = new();
    static readonly Dictionary<int, LeakedSession> Sessions = new();
    static event Action Changed;
    static readonly List<LeakKey> Keys = new();
    static readonly ConditionalWeakTable<LeakKey, LeakedSession> Attached = new();

    readonly string through = Options.Text("through", "dictionary");
    readonly int count = Options.Int("count", 2000);
    int leaked;

    public Leak()
    {
        for (int i = 0; i < 20 * count; i++)
            Cache[i] = new CachedPage();
    }

    public override object Go()
    {
        for (int i = 0; i < count; i++)
            Keep(new LeakedSession(), leaked++);
        Changed?.Invoke();
        return new { type = "Fixture.LeakedSession", leaked };
    }

    void Keep(LeakedSession session, int number)
    {
        switch (through)
        {
            case "dictionary":
                Sessions[number] = session;
                break;
            case "event":
                Changed += session.OnChanged;
                break;
            case "timer":
                session.Timer = new Timer(_ => session.OnChanged(), null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));
                break;
            case "table":
                Keys.Add(new LeakKey());
                Attached.Add(Keys[^1], session);
                break;
            default:
                throw new ArgumentException($"unknown way to leak: {through}");
        }
    }
}

sealed class LeakedSession
{
    public readonly byte[] Buffer = new byte[1000];
    public Timer Timer;

    public void OnChanged() => Buffer[0]++;
}

sealed class CachedPage
{
    public readonly byte[] Body = new byte[500];
}

sealed class LeakKey;
