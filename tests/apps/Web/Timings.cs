using Npgsql;

namespace Web;

/// <summary>Requests that spend their time in known ways.</summary>
static class Timings
{
    static readonly object Gate = new();
    static readonly SemaphoreSlim Parked = new(0), Released = new(0);
    static object kept;

    public static void Map(WebApplication app, string postgres)
    {
        // All three burn in one method, on pool threads, so that no stack tells whose work it is.
        app.MapGet("/after-delay/{ms}", async (int ms) =>
        {
            await Task.Delay(5);
            return new { cpu = Work.Burn(ms), trace = Work.TraceId };
        });
        app.MapGet("/on-pool/{ms}", async (int ms) => new { cpu = await Task.Run(() => Work.Burn(ms)), trace = Work.TraceId });
        app.MapGet("/background/{ms}", async (int ms) =>
        {
            Task<double> work;
            using (ExecutionContext.SuppressFlow())
                work = Task.Run(() => Work.Burn(ms));
            return new { cpu = await work };
        });

        app.MapGet("/mixed/{ms}", async (int ms) =>
        {
            await using var connection = new NpgsqlConnection(postgres);
            await connection.OpenAsync();
            await using var sleep = new NpgsqlCommand($"SELECT pg_sleep({ms * 3} / 2000.0)", connection);
            double delay = await Work.Time(() => Task.Delay(2 * ms));
            double cpu = 0, burning = await Work.Time(() => Task.Run(() => cpu = Work.Burn(ms)));
            double database = await Work.Time(sleep.ExecuteNonQueryAsync);
            double locked = WaitForLock(ms / 2);
            // On a busy machine, burning also waits for a core.
            return new { cpu, locked, database, waiting = delay + burning - cpu, trace = Work.TraceId };
        });

        app.MapGet("/parked/{name}", async (string name) =>
        {
            Parked.Release();
            await Released.WaitAsync();
            return new { trace = Work.TraceId };
        });
        app.MapGet("/collect/{parked}", async (int parked) =>
        {
            for (int i = 0; i < parked; i++)
                await Parked.WaitAsync();
            GC.Collect();
            var collection = GC.GetGCMemoryInfo(GCKind.FullBlocking);
            for (int i = 0; i < parked; i++)
                Released.Release();
            return new { number = collection.Index, pause = collection.PauseDurations[0].TotalMilliseconds, trace = Work.TraceId };
        });
        app.MapGet("/allocate/{mb}", async (int mb) =>
        {
            await Task.Yield();
            for (int i = 0; i < mb * 1000; i++)
                kept = new byte[1000 - 24];
        });
    }

    static double WaitForLock(int ms)
    {
        using var held = new ManualResetEventSlim();
        new Thread(() =>
        {
            lock (Gate)
            {
                held.Set();
                Thread.Sleep(ms);
            }
        }).UnsafeStart();
        held.Wait();
        var watch = Stopwatch.StartNew();
        lock (Gate)
            return watch.Elapsed.TotalMilliseconds;
    }
}
