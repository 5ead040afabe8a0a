namespace Shop;

public record Order(int[] ProductIds, string Coupon);

public class Checkout(Catalog catalog, Inventory inventory)
{
    public string PlaceOrder(Order order)
    {
        var products = order.ProductIds.Select(id => catalog.Products[id]).ToList();
        inventory.Reserve(products);
        decimal goods = products.Sum(product => product.Price) * (100 - DiscountPercent(order.Coupon)) / 100;
        return RenderReceipt(products, goods + ShippingCost(products.Count));
    }

    // Problem: most coupons are not numbers, and an exception is the way it finds out.
    static int DiscountPercent(string coupon)
    {
        try
        {
            return int.Parse(coupon);
        }
        catch (FormatException)
        {
            return 0;
        }
    }

    // Problem: blocks a thread of the pool on asynchronous work.
    static decimal ShippingCost(int parcels) => AskCarrierAsync(parcels).Result;

    static async Task<decimal> AskCarrierAsync(int parcels)
    {
        await Task.Delay(10);
        return 4.50m * parcels;
    }

    // Problem: each += copies the whole receipt.
    static string RenderReceipt(List<Product> products, decimal total)
    {
        string receipt = "";
        foreach (var product in products)
            receipt += $"{product.Name,-48}{product.Price,10:F2}\n";
        return receipt + $"{"total",-48}{total,10:F2}\n";
    }
}
