using System.Runtime.CompilerServices;

namespace Shop;

public static class Housekeeping
{
    public static async Task RunAsync(CancellationToken stopping)
    {
        using var timer = new PeriodicTimer(TimeSpan.FromSeconds(2));
        while (await timer.WaitForNextTickAsync(stopping))
            FreeMemory();
    }

    // Problem: meant to cure the growing heap, it only pauses every request.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void FreeMemory()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}
