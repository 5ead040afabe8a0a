using System.Runtime.InteropServices;

namespace Web;

static class Work
{
    const int ThreadCpuClock = 3;

    record struct TimeSpec(long Seconds, long Nanoseconds);

    [DllImport("libc")]
    static extern int clock_gettime(int clock, out TimeSpec time);

    static ulong sink;

    public static string TraceId => Activity.Current?.TraceId.ToString();

    static double ThreadCpuMs()
    {
        clock_gettime(ThreadCpuClock, out var time);
        return time.Seconds * 1e3 + time.Nanoseconds / 1e6;
    }

    /// <summary>Uses that much CPU time, however busy the machine is, and returns how much it was exactly.</summary>
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static double Burn(double ms)
    {
        double start = ThreadCpuMs(), used;
        ulong state = 1;
        do
        {
            for (int i = 0; i < 100_000; i++)
                state = state * 6364136223846793005 + (state >> 33);
        } while ((used = ThreadCpuMs() - start) < ms);
        sink += state;
        return used;
    }

    public static async Task<double> Time(Func<Task> action)
    {
        var watch = Stopwatch.StartNew();
        await action();
        return watch.Elapsed.TotalMilliseconds;
    }
}
