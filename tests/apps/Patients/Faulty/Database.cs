using Microsoft.Data.Sqlite;
using Microsoft.EntityFrameworkCore;

namespace Patients;

public sealed class Order
{
    public int Id { get; set; }
    public string Customer { get; set; }
}

public sealed class Store : DbContext
{
    const string Address = "Data Source=store;Mode=Memory;Cache=Shared";
    static readonly SqliteConnection KeepsItAlive = new(Address);

    public DbSet<Order> Orders => Set<Order>();

    protected override void OnConfiguring(DbContextOptionsBuilder options) => options.UseSqlite(Address);

    public static void Fill(int orders)
    {
        KeepsItAlive.Open();
        using var fill = KeepsItAlive.CreateCommand();
        fill.CommandText = $"""
            CREATE TABLE Orders (Id INTEGER PRIMARY KEY, Customer TEXT);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {orders})
            INSERT INTO Orders SELECT i, 'customer ' || (i % 977) FROM n
            """;
        fill.ExecuteNonQuery();
    }
}

public static class Reports
{
    static readonly ManualResetEventSlim Disk = new();

    [Patient("slow-queries")]
    public static Task StartSlow()
    {
        Store.Fill(100);
        return Load.ServeAsync(app => app.MapGet("/returning", CountReturning), "/returning", 1, 100);
    }

    [Patient("repeated-queries")]
    public static Task StartRepeated()
    {
        Store.Fill(100);
        return Load.ServeAsync(app => app.MapGet("/basket", LoadBasket), "/basket", 1, 200);
    }

    // It waits, as for a server that scans a large table, and so takes as long on a crowded machine as on a quiet one.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CountReturning()
    {
        using var store = new Store();
        ((SqliteConnection)store.Database.GetDbConnection()).CreateFunction<int, bool>("scan", Disk.Wait);
        return store.Orders.FromSqlRaw("SELECT * FROM Orders WHERE Id = 1 AND NOT scan(150)").Count();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static List<Order> LoadBasket()
    {
        using var store = new Store();
        var basket = new List<Order>();
        for (int id = 1; id <= 25; id++)
            basket.Add(store.Orders.First(order => order.Id == id));
        return basket;
    }
}
