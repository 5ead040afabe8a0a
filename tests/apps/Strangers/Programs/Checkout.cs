namespace Strangers;

/// <summary>Blocks a pool thread on an asynchronous call in each request, with more visitors than threads.</summary>
static class Checkout
{
    public static void Run()
    {
        var app = Site.Create();
        app.MapGet("/checkout/{basket}", (int basket) => new { basket, Total = basket * 3.2m * (1 + GetTaxRateBlocking(basket % 5)) });
        app.Serve("/checkout/", visitors: 400, restMs: 10);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static decimal GetTaxRateBlocking(int region) => AskTaxServiceAsync(region).Result / 100m;

    static async Task<int> AskTaxServiceAsync(int region)
    {
        await Task.Delay(300);
        return 17 + region;
    }
}
