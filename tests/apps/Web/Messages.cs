namespace Web;

/// <summary>Requests that log known things, or answer with a given status.</summary>
static class Messages
{
    public static void Map(WebApplication app)
    {
        var logger = app.Services.GetRequiredService<ILoggerFactory>().CreateLogger("Planted");
        app.MapGet("/log/{order}", async (int order) =>
        {
            using var scope = logger.BeginScope("tenant {Tenant}", "north");
            await Task.Yield();
            logger.LogDebug("looking for {Order}\tin \u001b[2J", order);
            logger.LogWarning(new EventId(7, "Late"), "order {Order} is \"late\"", order);
            logger.LogError(new InvalidOperationException("planted"), "gave up");
        });
        app.MapGet("/answer/{status}/{**rest}", (int status) => Results.StatusCode(status));
    }
}
