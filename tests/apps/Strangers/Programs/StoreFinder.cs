namespace Strangers;

/// <summary>Healthy: looks a district up in an index, and answers with JSON.</summary>
static class StoreFinder
{
    record Store(int Id, string Name, double Latitude, double Longitude, TimeOnly Opens);

    static readonly Dictionary<int, Store[]> ByDistrict = Enumerable.Range(0, 4000)
        .Select(i => new Store(i, $"Store {i}", 48 + i / 997.0, 9 + i / 811.0, new TimeOnly(7 + i % 3, 0)))
        .GroupBy(store => store.Id % 200)
        .ToDictionary(district => district.Key, district => district.ToArray());

    public static void RunQuiet() => Run(visitors: 1, restMs: 200);

    public static void RunAtPeak() => Run(visitors: 8, restMs: 0);

    static void Run(int visitors, int restMs)
    {
        var app = Site.Create();
        app.MapGet("/stores/{district}", (int district) => ByDistrict[district]);
        app.Serve("/stores/", visitors, restMs);
    }
}
