// A web service whose requests do known things, and answer with what they measured themselves.
// The variables POSTGRES and SQLSERVER hold its connection strings.
using System.Net;
using Web;

var builder = WebApplication.CreateSlimBuilder(
    new WebApplicationOptions { Args = args, ContentRootPath = AppContext.BaseDirectory });
builder.Logging.ClearProviders();
if (builder.Configuration["logs"] != null)
    builder.Logging.AddEventSourceLogger().AddFilter("Planted", LogLevel.Warning);
builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, port: 0));
ThreadPool.SetMinThreads(16, 16);

var app = builder.Build();
Timings.Map(app, app.Configuration["postgres"]);
Commands.Map(app, app.Configuration["postgres"], app.Configuration["sqlserver"]);
Activities.Map(app);
Messages.Map(app);

await app.StartAsync();
Console.WriteLine($"listening on {app.Urls.Single()}");
await app.WaitForShutdownAsync();
