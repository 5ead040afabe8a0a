using System.Diagnostics.Tracing;

namespace Web;

[EventSource(Name = "Web-Jobs")]
sealed class JobEvents : EventSource
{
    public static readonly JobEvents Log = new();

    [Event(1)]
    public void ImportStart(string file) => WriteEvent(1, file);

    [Event(2)]
    public void ImportStop() => WriteEvent(2);
}

/// <summary>Routes of several shapes, outgoing calls, and work that is not a request.</summary>
static class Activities
{
    static readonly ActivitySource Source = new("Web.Jobs");
    static readonly HttpClient Client = new(new SocketsHttpHandler { UseProxy = false });

    public static void Map(WebApplication app)
    {
        app.MapGet("/users/{name}/orders/{order}", (string name, int order) => new { trace = Work.TraceId });
        app.MapGet("/files/{**path}", (string path) => new { trace = Work.TraceId });
        app.MapGet("/fail/{reason}", string (string reason) => throw new InvalidOperationException(reason));
        app.MapGet("/sleep/{ms}", async (int ms) => new { waited = await Work.Time(() => Task.Delay(ms)), trace = Work.TraceId });
        app.MapGet("/call/{ms}", async (int ms) =>
        {
            using (Source.StartActivity("Quote"))
                return new { waited = await Work.Time(() => Client.GetAsync($"{app.Urls.Single()}/sleep/{ms}?token=hunter2")) };
        });

        app.MapGet("/job/{ms}", (int ms) => Detached(async () =>
        {
            using var activity = Source.StartActivity("Reindex");
            await Task.Delay(ms);
            return Work.Burn(ms);
        }));
        app.MapGet("/database-job", () => Detached(async () =>
        {
            using var activity = Source.StartActivity("Purge");
            for (int i = 0; i < 3; i++)
                await Commands.RunOnPostgres(app.Configuration["postgres"], "SELECT now()");
            return Work.Burn(20);
        }));
        app.MapGet("/import/{ms}", (int ms) => Detached(async () =>
        {
            JobEvents.Log.ImportStart("prices.csv");
            await Task.Delay(ms);
            double cpu = Work.Burn(ms);
            JobEvents.Log.ImportStop();
            return cpu;
        }));
    }

    static Task<double> Detached(Func<Task<double>> job)
    {
        using (ExecutionContext.SuppressFlow())
            return Task.Run(job);
    }
}
