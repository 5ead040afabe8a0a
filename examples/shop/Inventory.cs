namespace Shop;

public class Inventory
{
    readonly Dictionary<int, int> reserved = [];

    // Problem: one lock for all products, held during a slow write.
    public void Reserve(IEnumerable<Product> products)
    {
        lock (reserved)
        {
            foreach (var product in products)
                reserved[product.Id] = reserved.GetValueOrDefault(product.Id) + 1;
            WriteAuditLog();
        }
    }

    static void WriteAuditLog() => Thread.Sleep(6);
}
