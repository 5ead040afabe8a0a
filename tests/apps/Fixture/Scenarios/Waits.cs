namespace Fixture;

// Blocks on a task for `ms`, and on an event for half as long. With `deadlock=true`, two threads also end up waiting for
// each other's lock.
sealed class Waits : Scenario
{
    readonly int milliseconds = Options.Int("ms", 600);
    readonly bool deadlock = Options.Flag("deadlock");
#if NET9_0_OR_GREATER
    readonly bool locked = Options.Flag("locked"); // a pool thread wants a lock, with only the framework on its stack
#endif

    public override object Go()
    {
        if (deadlock)
            StartDeadlock();
#if NET9_0_OR_GREATER
        if (locked)
        {
            var gate = new Lock();
            gate.Enter();
            Task.Run(gate.Enter);
        }
#endif
        return new
        {
            task = new { method = "Waits.BlockOnTask", ms = BlockOnTask() },
            handle = new { method = "Waits.BlockOnHandle", ms = BlockOnHandle() },
        };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    double BlockOnTask()
    {
        var delay = Task.Delay(milliseconds); // the first one starts the timer's thread, which is no wait
        var clock = Stopwatch.StartNew();
        delay.Wait();
        return clock.Elapsed.TotalMilliseconds;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    double BlockOnHandle()
    {
        using var never = new AutoResetEvent(false);
        var clock = Stopwatch.StartNew();
        never.WaitOne(milliseconds / 2);
        return clock.Elapsed.TotalMilliseconds;
    }

    static void StartDeadlock()
    {
        object left = new(), right = new();
        Work.Start("left", () => TakeBoth(left, right));
        Work.Start("right", () => TakeBoth(right, left));
    }

    static int holding;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TakeBoth(object first, object second)
    {
        lock (first)
        {
            Interlocked.Increment(ref holding);
            while (Volatile.Read(ref holding) < 2)
                Thread.Sleep(1);
            lock (second)
                holding = 0;
        }
    }
}
