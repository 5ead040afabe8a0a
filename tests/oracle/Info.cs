namespace Oracle;

static class Info
{
    public static object Read(string path)
    {
        var counts = new Dictionary<(string Provider, int Id, string Name), long>();
        using var source = Recording.Open(path);
        source.AllEvents += e =>
        {
            var key = (e.ProviderName, (int)e.ID, e.EventName);
            counts[key] = counts.GetValueOrDefault(key) + 1;
        };
        source.Process();

        return new
        {
            events = counts.Values.Sum(),
            lost_events = source.EventsLost,
            start_utc = source.SessionStartTime.ToUniversalTime(),
            pointer_size = source.PointerSize,
            counts = counts.OrderByDescending(pair => pair.Value)
                .Select(pair => new { provider = pair.Key.Provider, id = pair.Key.Id, name = pair.Key.Name, count = pair.Value }),
        };
    }
}
