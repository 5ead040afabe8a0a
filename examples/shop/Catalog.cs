namespace Shop;

public record Product(int Id, string Name, decimal Price);

public class Catalog
{
    static readonly string[] Styles = ["classic", "folding", "compact", "rustic", "modern", "outdoor", "vintage", "nordic"];
    static readonly string[] Materials = ["oak", "steel", "bamboo", "walnut", "copper", "marble", "wicker", "glass"];
    static readonly string[] Things = ["table", "chair", "lamp", "bookshelf", "mirror", "bench", "wardrobe", "desk"];
    static readonly string[] Sizes = ["small", "medium", "large", "extra large"];

    public IReadOnlyList<Product> Products { get; } =
        (from style in Styles
         from material in Materials
         from thing in Things
         from size in Sizes
         select $"{style} {material} {thing}, {size}")
        .Select((name, id) => new Product(id, name, 19.90m + id % 400))
        .ToList();

    // Problem: forgives typing errors by comparing the query with every product, on every request.
    public Product Search(string query) => Products.MinBy(product => EditDistance(query, product.Name))!;

    static int EditDistance(string from, string to)
    {
        Span<int> row = stackalloc int[to.Length + 1];
        for (int j = 0; j < row.Length; j++)
            row[j] = j;

        foreach (char letter in from)
        {
            int diagonal = row[0]++;
            for (int j = 1; j < row.Length; j++)
            {
                int replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.Min(replaced, Math.Min(row[j], row[j - 1]) + 1);
            }
        }
        return row[^1];
    }
}
