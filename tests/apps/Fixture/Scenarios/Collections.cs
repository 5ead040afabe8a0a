using System.Runtime;
using System.Runtime.InteropServices;

namespace Fixture;

// Garbage collections of every kind: induced in each generation, in the background, forced by small and by large
// objects, all with pinned objects on the heap. The counts are the runtime's own, each collection counted once.
sealed class Collections : Scenario
{
    const int Pinned = 10;

    readonly int[] perGeneration = [Options.Int("gen0", 5), Options.Int("gen1", 3), Options.Int("gen2", 2)];

    // On a small heap the runtime would not bother with a background collection.
    readonly byte[][] survivors = Enumerable.Range(0, 16_000).Select(_ => new byte[1000]).ToArray();
    int induced;

    // A fresh allocation budget, so that no collection happens before `go`.
    public Collections() => GC.Collect();

    public override object Go()
    {
        int[] before = Counts();
        induced = 0;
        var pins = Enumerable.Range(0, Pinned).Select(_ => GCHandle.Alloc(new byte[64], GCHandleType.Pinned)).ToList();

        for (int generation = 0; generation < perGeneration.Length; generation++)
            for (int i = 0; i < perGeneration[generation]; i++)
                CollectOnPurpose(generation, blocking: true);
        CollectOnPurpose(2, blocking: false);
        CollectOnPurpose(2, blocking: true); // waits for the background collection
        AllocateUntilCollected(generation: 0, size: 1000);
        AllocateUntilCollected(generation: 2, size: 1 << 20);
        CollectOnPurpose(2, blocking: true);

        pins.ForEach(pin => pin.Free());
        int[] atLeast = Counts().Zip(before, (after, earlier) => after - earlier).ToArray();
        return new
        {
            first_number = before[0] + 1,
            count = atLeast[0],
            gen0 = atLeast[0] - atLeast[1],
            gen1 = atLeast[1] - atLeast[2],
            gen2 = atLeast[2],
            induced,
            induced_by = "Collections.CollectOnPurpose",
            pinned = Pinned,
            live_bytes = survivors.Length * 1000,
            server = GCSettings.IsServerGC,
        };
    }

    static int[] Counts() => [GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2)];

    [MethodImpl(MethodImplOptions.NoInlining)]
    void CollectOnPurpose(int generation, bool blocking)
    {
        GC.Collect(generation, GCCollectionMode.Forced, blocking);
        induced++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AllocateUntilCollected(int generation, int size)
    {
        for (int before = GC.CollectionCount(generation); GC.CollectionCount(generation) == before;)
            Work.Kept = new byte[size];
    }
}
