using System.Collections.Concurrent;

namespace Shop;

public record PageView(Product Product, DateTime Time, byte[] Thumbnail);

public static class RecentlyViewed
{
    static readonly ConcurrentDictionary<Guid, PageView> Cache = new();

    // Problem: nothing is ever removed.
    public static Product Remember(Product product)
    {
        Cache[Guid.NewGuid()] = new PageView(product, DateTime.UtcNow, new byte[1024]);
        return product;
    }
}
