namespace Strangers;

/// <summary>Each request sleeps until a slow device is done. There are threads to spare, and the CPU is idle.</summary>
static class Shipping
{
    public static void Run()
    {
        ThreadPool.SetMinThreads(24, 24);
        var app = Site.Create();
        app.MapGet("/labels/{parcel}", (int parcel) => new { Label = $"SHIP-{parcel:D8}", Polls = PollLabelPrinter() });
        app.Serve("/labels/", visitors: 4, restMs: 50);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int PollLabelPrinter()
    {
        int polls = 0;
        for (long printed = Environment.TickCount64 + 1400; Environment.TickCount64 < printed; polls++)
            Thread.Sleep(250);
        return polls;
    }
}
