namespace Fixture
{
    // Two threads that work for `ms`. "steady" stays in Steady.Ledger. "climbing" rests at first, and then works in
    // Climbing.Index, through the framework and a recursion.
    sealed class Phases : Scenario
    {
        readonly int milliseconds = Options.Int("ms", 1200);

        public override object Go()
        {
            int thread = 0;
            var steady = Work.Start("steady", () => Steady.Ledger.Post(milliseconds));
            Work.Start("climbing", () =>
            {
                thread = Work.ThreadId();
                Thread.Sleep(milliseconds / 2);
                Climbing.Index.Rebuild(milliseconds / 2, 5);
            }).Join();
            steady.Join();
            return new { thread, ms = milliseconds };
        }
    }
}

namespace Steady
{
    static class Ledger
    {
        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
        public static void Post(int milliseconds) => Fixture.Work.Spin(milliseconds);
    }
}

namespace Climbing
{
    static class Index
    {
        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
        public static void Rebuild(int milliseconds, int depth)
        {
            if (depth > 0)
                Rebuild(milliseconds, depth - 1);
            else
                new List<int> { milliseconds }.ForEach(Hash);
        }

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
        static void Hash(int milliseconds) => Fixture.Work.Spin(milliseconds);
    }
}
