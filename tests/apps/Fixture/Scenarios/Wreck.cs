using System.Linq.Expressions;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

namespace Fixture;

// All that people look for in a dump, in one process, which is in that state once it is `ready`:
//
//     a deadlock      Wreck.Debit holds a WreckLedger and wants a WreckVault, Wreck.Credit the reverse
//     a bystander     Wreck.Audit waits for the ledger too, and is no part of the cycle
//     a thin lock     Wreck.Guard holds a WreckGate that nobody wants, and a WreckLocal on its stack and a WreckPerThread
//     a leak          `count` WreckOrders in the list WreckRegistry.Orders, each with its own copy of one string
//     stuck awaits    ServeAsync awaits PlaceAsync, which awaits ChargeAsync, which awaits a task that never ends
//     an exception    Wreck.Recover waits in the handler of one that has an inner exception
//     handles         strong, pinned, weak and dependent; a static of a generic type; `dead` WreckGarbage objects
//     a WreckSample   with a field of each kind, in WreckRegistry.Sample
//
// With `dynamic=true`, Wreck.Guard sleeps below a method that was compiled at run time.
// The command `crash` throws the same two exceptions on a new thread, and nothing catches them.
sealed class Wreck : Scenario
{
    const string Duplicate = "a status that every order has its own copy of";
    const string Outer = "the order cannot be shipped", Inner = "the address has no street";

    [ThreadStatic]
    static WreckPerThread PerThread;

    readonly int count = Options.Int("count", 1000), dead = Options.Int("dead", 77);
    readonly Action<Action> call = Options.Flag("dynamic") ? CompileCaller() : null;
    readonly WreckLedger ledger = new();
    readonly WreckVault vault = new();
    readonly WreckGate gate = new();
    readonly TaskCompletionSource<int> never = new();
    readonly Barrier bothHold = new(3);
    readonly CountdownEvent placed = new(5);
    readonly Dictionary<string, object> threads = new();
    readonly List<Thread> started = new();

    public Wreck()
    {
        Plant();
        _ = ServeAsync();
        Start(Debit);
        Start(Credit);
        Start(Guard);
        Start(Recover);
        bothHold.SignalAndWait();
        Start(Audit);
        placed.Wait();
        while (!started.All(thread => thread.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin)))
            Thread.Sleep(1);
        Go(); // so that answering makes less garbage later
        Discard();
    }

    public override object Go() => new
    {
        threads,
        orders = count,
        order_bytes = 32L * count,
        duplicate = Duplicate,
        dead,
        outer = Outer,
        inner = Inner,
        server = System.Runtime.GCSettings.IsServerGC,
    };

    public override object Command(string line)
    {
        if (line != "crash")
            return base.Command(line);
        new Thread(Ship).Start();
        Thread.Sleep(Timeout.Infinite);
        return null;
    }

    // Not in the constructor, whose temporaries would hold these from the stack.
    [MethodImpl(MethodImplOptions.NoInlining)]
    void Plant()
    {
        for (int i = 0; i < count; i++)
            WreckRegistry.Orders.Add(new WreckOrder { Number = i, Status = new string(Duplicate.AsSpan()) });
        WreckRegistry.Sample = new WreckSample();
        WreckCache<string>.Entry = new WreckCached();
        WreckRegistry.Table.Add(WreckRegistry.Key = new WreckKey(), new WreckDependent());
        GCHandle.Alloc(new WreckHandled());
        GCHandle.Alloc(new ulong[333], GCHandleType.Pinned);
        GCHandle.Alloc(WreckRegistry.Key, GCHandleType.Weak);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Discard()
    {
        GC.Collect();
        for (int i = 0; i < dead; i++)
            WreckRegistry.Last = new WreckGarbage();
        WreckRegistry.Last = null;
    }

    void Start(ThreadStart work)
    {
        var thread = new Thread(work) { IsBackground = true, Name = work.Method.Name };
        started.Add(thread);
        thread.Start();
    }

    // The status file has the kernel's id on every runtime. Of several, the last is that of our own namespace.
    void Arrive()
    {
        string ids = Regex.Match(File.ReadAllText("/proc/thread-self/status"), @"^NSpid:.*\t(\d+)$", RegexOptions.Multiline).Groups[1].Value;
        lock (threads)
            threads[Thread.CurrentThread.Name] = new { id = Environment.CurrentManagedThreadId, os_id = int.Parse(ids) };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Debit()
    {
        Arrive();
        lock (ledger)
        {
            bothHold.SignalAndWait();
            placed.Signal();
            lock (vault)
                Work.Result = 1;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Credit()
    {
        Arrive();
        lock (vault)
        {
            bothHold.SignalAndWait();
            placed.Signal();
            lock (ledger)
                Work.Result = 2;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Audit()
    {
        Arrive();
        placed.Signal();
        lock (ledger)
            Work.Result = 3;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Guard()
    {
        Arrive();
        var local = new WreckLocal();
        SetPerThread();
        lock (gate)
        {
            placed.Signal();
            call?.Invoke(Rest);
            Thread.Sleep(Timeout.Infinite);
        }
        GC.KeepAlive(local);
        GC.KeepAlive(PerThread);
    }

    static void Rest() => Thread.Sleep(Timeout.Infinite);

    // It calls twice, so that the first call is no tail call.
    static Action<Action> CompileCaller()
    {
        var action = Expression.Parameter(typeof(Action));
        var body = Expression.Block(Expression.Invoke(action), Expression.Invoke(action));
        return Expression.Lambda<Action<Action>>(body, action).Compile();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SetPerThread() => PerThread = new WreckPerThread();

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Recover()
    {
        Arrive();
        try
        {
            Ship();
        }
        catch (InvalidOperationException)
        {
            placed.Signal();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Ship()
    {
        try
        {
            CheckAddress();
        }
        catch (FormatException inner)
        {
            throw new InvalidOperationException(Outer, inner);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CheckAddress() => throw new FormatException(Inner);

    async Task ServeAsync() => await PlaceAsync();

    async Task<int> PlaceAsync() => await ChargeAsync() + 1;

    async Task<int> ChargeAsync() => await never.Task + 1;
}

static class WreckRegistry
{
    public static readonly List<WreckOrder> Orders = new();
    public static readonly ConditionalWeakTable<WreckKey, WreckDependent> Table = new();
    public static WreckKey Key;
    public static WreckSample Sample;
    public static object Last;
}

static class WreckCache<T>
{
    public static WreckCached Entry;
}

sealed class WreckOrder
{
    public string Status;
    public long Number;
}

class WreckBase
{
    public int Inherited = 7;
}

sealed class WreckSample : WreckBase
{
    public static int Instances = 1;
    public bool Flag = true;
    public char Letter = 'x';
    public byte Small = 200;
    public short Short = -300;
    public long Long = -5_000_000_000;
    public double Ratio = 2.5;
    public DayOfWeek Day = DayOfWeek.Friday;
    public string Text = "line one\nline two \u001b[31mred\u202e";
    public object Nothing = null;
    public WreckPoint Point = new() { X = 3, Label = "origin" };
    public int[] Numbers = { 10, 20, 30 };
    public string[] Words = { "first", null, "third" };
    public WreckPoint[] Points = { new() { X = 1, Label = "one" }, new() { X = 2, Label = "two" } };
    public int[,] Grid = { { 1, 2, 3 }, { 4, 5, 6 } };
    public byte[] Large = new byte[100_000];
}

struct WreckPoint
{
    public int X;
    public string Label;
}

sealed class WreckLedger;

sealed class WreckVault;

sealed class WreckGate;

sealed class WreckLocal;

sealed class WreckPerThread;

sealed class WreckCached;

sealed class WreckKey;

sealed class WreckDependent;

sealed class WreckHandled;

sealed class WreckGarbage;
