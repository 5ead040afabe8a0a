namespace Strangers;

/// <summary>Holds millions of small objects that live for seconds. With background collection turned off, each full
/// collection stops the process for as long as it takes to walk them.</summary>
static class Sessions
{
    record Claim(int Kind, Claim Next);

    record Session(long Expires, Claim Claims);

    static readonly Session[] Open = new Session[400_000];
    static int oldest;

    public static void Run()
    {
        RenewSessions(Open.Length);
        Stage.Repeat("sessions", 10, () => RenewSessions(2500));
        Stage.Serve();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RenewSessions(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Claim claims = null;
            for (int kind = 0; kind < 9; kind++)
                claims = new Claim(kind, claims);
            oldest = (oldest + 7919) % Open.Length;
            Open[oldest] = new Session(Environment.TickCount64 + 5000, claims);
        }
    }
}
