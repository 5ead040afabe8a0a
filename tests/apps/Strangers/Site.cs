using System.Net;

namespace Strangers;

/// <summary>An ASP.NET Core app on loopback. Its visitors are a child process, so their work is not the app's.</summary>
static class Site
{
    public static WebApplication Create()
    {
        var builder = WebApplication.CreateSlimBuilder(new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory });
        builder.Logging.ClearProviders();
        builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, port: 0));
        var app = builder.Build();
        app.MapGet("/health", () => Health.Status);
        return app;
    }

    /// <summary>Each visitor asks for `path` and a number, rests, and asks again.</summary>
    public static void Serve(this WebApplication app, string path, int visitors, int restMs)
    {
        app.Start();
        string[] arguments = [typeof(Site).Assembly.Location, "visitors", app.Urls.Single() + path, $"{visitors}", $"{restMs}"];
        var start = new ProcessStartInfo(Environment.ProcessPath, arguments) { RedirectStandardInput = true, RedirectStandardOutput = true };
        start.Environment["DOTNET_EnableDiagnostics"] = "0";
        start.Environment["DOTNET_ThreadPool_UnfairSemaphoreSpinLimit"] = "0";
        using var child = Process.Start(start);
        if (child.StandardOutput.ReadLine() != "answered")
            throw new InvalidOperationException($"{path} does not answer");
        Stage.Serve();
    }
}

static class Visitors
{
    /// <summary>Ends at the first failed request, or when the app that holds our standard input is gone.</summary>
    public static async Task RunAsync(string url, int count, int restMs)
    {
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { Timeout = Stage.Lifetime };
        await VisitAsync(client, url + 1);
        Console.WriteLine("answered");
        var visits = Enumerable.Range(0, count).Select(async _ =>
        {
            while (true)
            {
                await VisitAsync(client, url + Random.Shared.Next(1, 200));
                await Task.Delay(restMs);
            }
        });
        var orphaned = Task.Factory.StartNew(() => Console.In.ReadToEnd(), TaskCreationOptions.LongRunning);
        await await Task.WhenAny([.. visits, orphaned]);
    }

    static async Task VisitAsync(HttpClient client, string url)
    {
        using var response = await client.GetAsync(url);
        response.EnsureSuccessStatusCode();
    }
}
