using System.Runtime;

namespace Strangers;

/// <summary>What every program needs: threads that repeat a job, and the word that it is warm.</summary>
static class Stage
{
    public static readonly TimeSpan Lifetime = TimeSpan.FromMinutes(3);

    /// <summary>Repeats a job on a thread of its own, with a rest after each round.</summary>
    public static void Repeat(string name, int restMs, Action job)
    {
        new Thread(() =>
        {
            while (true)
            {
                job();
                if (restMs > 0)
                    Thread.Sleep(restMs);
            }
        })
        { Name = name, IsBackground = true }.Start();
    }

    /// <summary>Says "ready" when the JIT has calmed down, and keeps the process alive as a host's Run does.</summary>
    public static void Serve()
    {
        using var heartbeat = new Timer(_ => Health.Refresh(), null, 0, 250);
        for (int second = 0, calm = 0; second < 30 && calm < 2; second++)
        {
            long before = JitInfo.GetCompiledMethodCount();
            Thread.Sleep(1000);
            calm = JitInfo.GetCompiledMethodCount() - before < 25 ? calm + 1 : 0;
        }
        Console.WriteLine("ready");
        Task.Delay(Lifetime).GetAwaiter().GetResult();
    }
}

/// <summary>Innocent work that goes on beside every fault.</summary>
static class Health
{
    public static string Status { get; private set; } = "starting";

    public static void Refresh() => Status = $"up at {DateTime.UtcNow:O} with {ThreadPool.ThreadCount} pool threads";
}
