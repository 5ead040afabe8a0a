namespace Strangers;

/// <summary>Copies the whole catalog to show one page of it.</summary>
static class Catalog
{
    record Product(int Id, string Name, int Cents, int[] StockByStore);

    static readonly Product[] Products = [.. Enumerable.Range(0, 4000).Select(i => new Product(i, $"Article {i}", 99 + i, new int[120]))];

    public static void Run()
    {
        var app = Site.Create();
        app.MapGet("/products/{page}", (int page) => CloneAllProducts().Skip(page * 10).Take(10).Select(p => new { p.Name, p.Cents }));
        app.Serve("/products/", visitors: 3, restMs: 5);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static List<Product> CloneAllProducts()
    {
        var copies = new List<Product>(Products.Length);
        foreach (var product in Products)
            copies.Add(product with { StockByStore = [.. product.StockByStore] });
        return copies;
    }
}
