using System.Text;

namespace Shop;

public static class PriceList
{
    // Problem: a new buffer on the large object heap for every request, and far larger than needed.
    public static IResult Export(Catalog catalog)
    {
        var buffer = new byte[1024 * 1024];
        int length = 0;
        foreach (var product in catalog.Products)
            length += Encoding.UTF8.GetBytes($"{product.Id},{product.Price}\n", buffer.AsSpan(length));
        return Results.Bytes(buffer.AsMemory(0, length), "text/csv");
    }
}
