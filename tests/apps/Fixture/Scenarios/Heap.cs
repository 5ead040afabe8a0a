using System.Runtime.InteropServices;

namespace Fixture;

// A heap whose contents are known: `count` items in an array, a list `chain` links long, and one of each odd thing.
sealed class Heap : Scenario
{
    const int LargeLength = 3_000_000, PinnedLength = 50_000, SharedLength = 700_000, DependentLength = 400_000;

    static HeapItem[] Items;
    static HeapLink Chain;
    static long[] Large;
    static HeapShared First, Second;
    static HeapKey Key;
    static HeapWeaklyHeld Strong;
    static WeakReference Weak;
    static GCHandle Pin;
    static readonly ConditionalWeakTable<HeapKey, HeapDependent> Table = new();

    readonly int count = Options.Int("count", 12_345), chain = Options.Int("chain", 1000);

    public Heap()
    {
        Items = new HeapItem[count];
        for (int i = 0; i < count; i++)
            Items[i] = new HeapItem { Previous = i % 10 == 0 ? null : Items[i - 1] };
        for (int i = 0; i < chain; i++)
            Chain = new HeapLink { Next = Chain };
        Large = new long[LargeLength];
        var shared = new short[SharedLength];
        First = new HeapShared { Data = shared };
        Second = new HeapShared { Data = shared };
        Table.Add(Key = new HeapKey(), new HeapDependent { Data = new float[DependentLength] });
        Weak = new WeakReference(Strong = new HeapWeaklyHeld());
        Pin = GCHandle.Alloc(new double[PinnedLength], GCHandleType.Pinned);
    }

    // An array has a header of 24 bytes, and any other object one of 16.
    public override object Go() => new
    {
        items = count,
        item_bytes = 32L * count,
        links = chain,
        link_bytes = 24L * chain,
        large_bytes = 24 + 8 * LargeLength,
        pinned_bytes = 24 + 8 * PinnedLength,
        shared_bytes = 24 + 2 * SharedLength,
        dependent_bytes = 24 + 4 * DependentLength,
        server = System.Runtime.GCSettings.IsServerGC,
    };
}

sealed class HeapItem
{
    public HeapItem Previous;
    public long Value = 1;
}

sealed class HeapLink
{
    public HeapLink Next;
}

sealed class HeapShared
{
    public short[] Data;
}

sealed class HeapDependent
{
    public float[] Data;
}

sealed class HeapKey;

sealed class HeapWeaklyHeld;
