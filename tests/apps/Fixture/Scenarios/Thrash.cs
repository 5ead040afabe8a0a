namespace Fixture;

// Full collections of a million live objects, one after another, so that nearly all CPU time is the GC's.
sealed class Thrash : Scenario
{
    sealed class Node
    {
        public Node Next;
    }

    public Thrash()
    {
        var lists = new Node[1000];
        for (int i = 0; i < 1_000_000; i++)
            lists[i % lists.Length] = new Node { Next = lists[i % lists.Length] };
        Work.Kept = lists;
        Work.Start("collector", Collect);
    }

    public override object Go() => new { server = System.Runtime.GCSettings.IsServerGC };

    static void Collect()
    {
        for (; ; Thread.Sleep(2))
            GC.Collect();
    }
}
