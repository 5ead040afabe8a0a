namespace Strangers;

/// <summary>Remembers each preview that it has ever rendered, under a key that never comes again.</summary>
static class Newsletter
{
    record Preview(string Subject, string Body);

    static readonly Dictionary<Guid, Preview> PreviewsByRequestId = [];
    static readonly string[] Paragraphs = [.. Enumerable.Range(0, 300).Select(i => $"<p>Offer {i} is for READER alone, and only until the end of the week.</p>")];

    public static void Run()
    {
        var app = Site.Create();
        app.MapGet("/previews/{reader}", (int reader) => Render(reader).Subject);
        app.Serve("/previews/", visitors: 3, restMs: 20);
    }

    static Preview Render(int reader)
    {
        var preview = new Preview($"News for reader {reader}", string.Concat(Paragraphs).Replace("READER", $"reader {reader}"));
        lock (PreviewsByRequestId)
            PreviewsByRequestId[Guid.NewGuid()] = preview;
        return preview;
    }
}
