namespace Shop;

// The shop's own load: one visitor, who sends a request, thinks for a moment, and sends the next.
public class Shopper(Uri shop, Catalog catalog, int seed)
{
    static readonly string[] Coupons = ["10", "", "WELCOME", "FREESHIP"];

    readonly HttpClient http = new(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = shop };
    readonly Random random = new(seed);

    public async Task BrowseAsync(CancellationToken stopping)
    {
        while (true)
        {
            await Task.Delay(random.Next(10, 50), stopping);
            using var response = await SendAsync(stopping);
            response.EnsureSuccessStatusCode();
        }
    }

    Task<HttpResponseMessage> SendAsync(CancellationToken stopping) => random.Next(100) switch
    {
        < 45 => http.GetAsync($"search?q={Uri.EscapeDataString(Mistype(AnyProduct().Name))}", stopping),
        < 70 => http.GetAsync($"products/{AnyProduct().Id}", stopping),
        < 95 => http.PostAsJsonAsync("orders", AnyOrder(), stopping),
        _ => http.GetAsync("export", stopping),
    };

    Product AnyProduct() => catalog.Products[random.Next(catalog.Products.Count)];

    Order AnyOrder() => new(
        Enumerable.Range(0, random.Next(20, 200)).Select(_ => AnyProduct().Id).ToArray(),
        Coupons[random.Next(Coupons.Length)]);

    string Mistype(string name) => name.Remove(random.Next(name.Length), 1);
}
