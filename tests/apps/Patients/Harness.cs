using System.Net;

namespace Patients;

[AttributeUsage(AttributeTargets.Method)]
sealed class PatientAttribute(string name) : Attribute
{
    public string Name => name;
}

/// <summary>The load on a patient.</summary>
static class Load
{
    /// <summary>A thread that runs a job again and again, with a rest after each.</summary>
    public static void Worker(string name, int restMs, Action job) =>
        new Thread(() =>
        {
            while (true)
            {
                job();
                if (restMs > 0)
                    Thread.Sleep(restMs);
            }
        }) { Name = name, IsBackground = true }.Start();

    /// <summary>A thread that works for a share of each 50 ms, or flat out if it has fallen behind.</summary>
    public static void Busy(string name, double share, Action job) => Worker(name, 0, () =>
    {
        var slice = Stopwatch.StartNew();
        while (slice.ElapsedMilliseconds < 50 * share)
            job();
        Thread.Sleep((int)Math.Max(50 - slice.ElapsedMilliseconds, 0));
    });

    /// <summary>Starts a web service, and visitors who ask it for one path, with a rest after each answer.</summary>
    public static async Task ServeAsync(Action<WebApplication> map, string path, int visitors, int restMs)
    {
        var builder = WebApplication.CreateSlimBuilder(new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory });
        builder.Logging.ClearProviders();
        builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, port: 0));
        var app = builder.Build();
        map(app);
        await app.StartAsync();
        app.Lifetime.ApplicationStopping.Register(() => Environment.Exit(0));
        Console.Error.WriteLine($"listening on {app.Urls.Single()}");

        var http = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new Uri(app.Urls.Single()) };
        await http.GetByteArrayAsync(path);
        for (int i = 0; i < visitors; i++)
            _ = Task.Run(async () =>
            {
                while (true)
                {
                    await http.GetByteArrayAsync(path);
                    await Task.Delay(restMs);
                }
            });
    }
}
