namespace Strangers;

/// <summary>Two jobs take two locks in opposite orders. They are stuck before anyone looks, while the rest goes on.</summary>
static class Warehouse
{
    class Stock
    {
        public int Units = 1000;
    }

    static readonly Stock Shelves = new(), Dock = new();
    static readonly ManualResetEventSlim Picking = new(), Returning = new();

    public static string Label { get; private set; }

    public static void Run()
    {
        Stage.Repeat("picking", 20, MoveShelvesToDock);
        Stage.Repeat("returns", 20, MoveDockToShelves);
        Stage.Repeat("labels", 50, () => Label = $"PARCEL-{Guid.NewGuid():N}");
        Stage.Serve();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MoveShelvesToDock()
    {
        lock (Shelves)
        {
            Picking.Set();
            Returning.Wait(); // makes the unlucky timing certain
            lock (Dock)
                (Shelves.Units, Dock.Units) = (Shelves.Units - 1, Dock.Units + 1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MoveDockToShelves()
    {
        lock (Dock)
        {
            Returning.Set();
            Picking.Wait();
            lock (Shelves)
                (Shelves.Units, Dock.Units) = (Shelves.Units + 1, Dock.Units - 1);
        }
    }
}
