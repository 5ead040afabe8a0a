namespace Fixture;

// Waits that are easy to misread, all in place once it is `ready`:
//
//     a deadlock of three   First, Second and Third, on static fields; from .NET 9 on these are System.Threading.Lock
//     a contended monitor   `waiters` threads in Queue want Gate, which Keep holds. Each has waited for Passed before
//     no waiter             Listen is in Monitor.Wait on Gate, and so wants no lock
//     a fan of awaits       `requests` times GatherAsync, which awaits two FetchAsync through Task.WhenAll
//     a starved pool        all its threads are blocked, and `queued` work items wait
sealed class Standstill : Scenario
{
#if NET9_0_OR_GREATER
    static readonly Lock A = new(), B = new(), C = new();

    static void Take(Lock gate) => gate.Enter();
#else
    static readonly object A = new(), B = new(), C = new();

    static void Take(object gate) => Monitor.Enter(gate);
#endif

    static readonly object Gate = new(), Passed = new();
    static readonly SemaphoreSlim Never = new(0);

    readonly int waiters = Options.Int("waiters", 5), requests = Options.Int("requests", 7), queued = Options.Int("queued", 40);
    readonly Barrier allHold = new(3);
    readonly List<Thread> started = new();
    int arrived, working;

    public Standstill()
    {
        for (int i = 0; i < requests; i++)
            _ = GatherAsync();
        Start(Listen);
        Settle(1);
        Start(Keep);
        Settle(2);
        Start(First);
        Start(Second);
        Start(Third);
        lock (Passed)
        {
            for (int i = 0; i < waiters; i++)
                Start(Queue);
            Settle(5);
            Start(Linger);
        }
        Settle(6 + waiters);
        Start(Follow);
        Settle(7 + waiters);

        int workers = Environment.ProcessorCount;
        ThreadPool.SetMaxThreads(workers, workers);
        for (int i = 0; i < workers; i++)
            ThreadPool.QueueUserWorkItem(Block);
        while (Volatile.Read(ref working) < workers)
            Thread.Sleep(1);
        for (int i = 0; i < queued; i++)
            ThreadPool.QueueUserWorkItem(Block);
    }

    public override object Go() => new { waiters, requests, queued, working };

    void Start(ThreadStart work)
    {
        started.Add(new Thread(work) { IsBackground = true, Name = work.Method.Name });
        started[^1].Start();
    }

    void Settle(int count)
    {
        while (Volatile.Read(ref arrived) < count || !started.All(thread => thread.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin)))
            Thread.Sleep(1);
    }

    void Arrive() => Interlocked.Increment(ref arrived);

    void Block(object state)
    {
        Interlocked.Increment(ref working);
        Thread.Sleep(Timeout.Infinite);
    }

    void First() => TakeInTurn(() => Take(A), () => Take(B));

    void Second() => TakeInTurn(() => Take(B), () => Take(C));

    void Third() => TakeInTurn(() => Take(C), () => Take(A));

    void TakeInTurn(Action takeOwn, Action takeNext)
    {
        takeOwn();
        allHold.SignalAndWait();
        Arrive();
        takeNext();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Listen()
    {
        lock (Gate)
        {
            Arrive();
            Monitor.Wait(Gate);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Keep()
    {
        lock (Gate)
        {
            Arrive();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Queue()
    {
        lock (Passed)
            Arrive();
        lock (Gate)
            Work.Result = 4;
    }

    // With Follow, this leaves Passed contended too, after Queue has been through it.
    [MethodImpl(MethodImplOptions.NoInlining)]
    void Linger()
    {
        while (Volatile.Read(ref arrived) < 5 + waiters)
            Thread.Sleep(1);
        lock (Passed)
        {
            Arrive();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Follow()
    {
        Arrive();
        lock (Passed)
            Work.Result = 5;
    }

    static async Task GatherAsync() => await Task.WhenAll(FetchAsync(), FetchAsync());

    static async Task FetchAsync()
    {
        await Task.CompletedTask;
        await Never.WaitAsync().ConfigureAwait(false);
    }
}
