// One program with every planted answer at once, for scripts/publish-app to ship in each way. It uses no reflection, so
// that it survives trimming and Native AOT.
//
//     Pricing.Quote            takes nearly all of the CPU
//     Billing.Print            allocates nearly all of the bytes, as Receipt[], which keeps collections coming
//     Archive.Orders           is a static that holds 20,000 objects of type Order
//     Ledger.Debit, .Credit    are in a deadlock
//     Courier.DeliverAsync     throws a TimeoutException five times a second, and catches it
//     Stock.Reserve            waits for a lock, which Stock.Count holds, as often
//
// It prints `ready`, and ends with its input, or with exit code 7 after the milliseconds that its argument gives.

namespace Shipped;

static class Pricing
{
    public static ulong Result;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Quote(int rounds)
    {
        ulong state = Result;
        for (int i = 0; i < rounds; i++)
            state = state * 6364136223846793005 + (state >> 29) + 1;
        Result = state;
    }
}

sealed class Receipt;

static class Billing
{
    public static Receipt[] Latest;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Print()
    {
        for (int i = 0; i < 200; i++)
            Latest = new Receipt[1000];
    }
}

sealed class Order
{
    public long Number, Cents, Customer, Placed;
}

static class Archive
{
    public static readonly List<Order> Orders = [];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Fill()
    {
        for (int i = 0; i < 20_000; i++)
            Orders.Add(new Order { Number = i, Cents = i, Customer = i, Placed = i });
    }
}

sealed class Account;

static class Ledger
{
    static readonly Account Payer = new(), Payee = new();
    public static readonly CountdownEvent Holding = new(2);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Debit()
    {
        lock (Payer)
        {
            Meet();
            lock (Payee)
                Console.WriteLine("debited");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Credit()
    {
        lock (Payee)
        {
            Meet();
            lock (Payer)
                Console.WriteLine("credited");
        }
    }

    static void Meet()
    {
        Holding.Signal();
        Holding.Wait();
    }
}

static class Courier
{
    public static async Task DeliverAsync()
    {
        while (true)
        {
            await Task.Delay(200);
            try
            {
                throw new TimeoutException("nobody is home");
            }
            catch (TimeoutException)
            {
                Stock.Count();
            }
        }
    }
}

static class Stock
{
    static readonly Lock Shelf = new();
    static readonly SemaphoreSlim Counting = new(0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Count()
    {
        lock (Shelf)
        {
            Counting.Release();
            Thread.Sleep(10);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Reserve()
    {
        while (true)
        {
            Counting.Wait();
            lock (Shelf)
                Thread.Yield();
        }
    }
}

static class Program
{
    static int Main(string[] args)
    {
        Archive.Fill();
        Start("debit", Ledger.Debit);
        Start("credit", Ledger.Credit);
        Ledger.Holding.Wait();
        Start("serve", Serve);
        Start("reserve", Stock.Reserve);
        _ = Courier.DeliverAsync();
        Console.WriteLine("ready");
        if (args.Length > 0)
        {
            Thread.Sleep(int.Parse(args[0]));
            return 7;
        }
        Console.In.ReadToEnd();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Serve()
    {
        while (true)
        {
            Pricing.Quote(5_000_000);
            Billing.Print();
        }
    }

    static void Start(string name, ThreadStart body) => new Thread(body) { Name = name, IsBackground = true }.Start();
}
