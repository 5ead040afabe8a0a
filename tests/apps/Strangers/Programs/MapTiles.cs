namespace Strangers;

/// <summary>Keeps a cache of a fixed size, TILE_CACHE_MB, which may leave hardly any room below the heap's limit.</summary>
static class MapTiles
{
    const int TileBytes = 16_000;
    static readonly int CacheBytes = int.Parse(Environment.GetEnvironmentVariable("TILE_CACHE_MB")) << 20;
    static readonly byte[][] Cache = [.. Enumerable.Range(0, CacheBytes / TileBytes).Select(Draw)];

    public static long Served { get; private set; }

    public static void Run()
    {
        Stage.Repeat("tiles", 10, () =>
        {
            for (int i = 0; i < 8; i++)
                Served += Convert.ToBase64String(Cache[Random.Shared.Next(Cache.Length)], 0, 6000).Length;
            int stale = Random.Shared.Next(Cache.Length);
            Cache[stale] = Draw(stale);
        });
        Stage.Serve();
    }

    static byte[] Draw(int tile)
    {
        var pixels = new byte[TileBytes];
        Array.Fill(pixels, (byte)(tile | 1));
        return pixels;
    }
}
