using System.Runtime.InteropServices;

namespace Fixture;

// What scenarios share.
static class Work
{
    // Results go here, so that the JIT can drop neither the work nor an allocation.
    public static ulong Result;
    public static object Kept;

    // The calling thread's id, as traces give it.
    [DllImport("libc", EntryPoint = "gettid")]
    public static extern int ThreadId();

    // Keeps a CPU busy for this much wall time. It seldom reads the clock: that call attracts samples.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Spin(int milliseconds)
    {
        long end = Stopwatch.GetTimestamp() + milliseconds * Stopwatch.Frequency / 1000;
        ulong state = 1;
        int rounds = 0;
        for (; Stopwatch.GetTimestamp() < end; rounds++)
            for (int i = 0; i < 1_000_000; i++)
                state = state * 6364136223846793005 + (state >> 29);
        Result = state;
        return rounds;
    }

    public static Thread Start(string name, ThreadStart body)
    {
        var thread = new Thread(body) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    // Runs `body` on `count` threads, giving each its number, and waits for them all.
    public static void OnThreads(string name, int count, Action<int> body) =>
        Enumerable.Range(0, count).Select(i => Start($"{name} {i}", () => body(i))).ToList().ForEach(t => t.Join());

    public static void StartSleepers(int count)
    {
        for (int i = 0; i < count; i++)
            Start($"sleeper {i}", SleepForever);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SleepForever()
    {
        while (true)
            Thread.Sleep(Timeout.Infinite);
    }
}
