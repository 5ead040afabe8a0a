using Microsoft.EntityFrameworkCore;
using Npgsql;
using System.Text.Json;

namespace Strangers;

/// <summary>Four programs on one schema. The variable POSTGRES holds the connection string.</summary>
static class Orders
{
    // The view stands for a table that is slow to read, without the CPU time that a real one would take.
    const string Schema = """
        DROP TABLE IF EXISTS orders, order_lines CASCADE;
        CREATE TABLE orders AS SELECT n AS "Id", n % 200 AS "Customer" FROM generate_series(1, 12000) n;
        CREATE TABLE order_lines AS SELECT n AS "Id", n / 2 AS "OrderId", n % 900 AS "Cents" FROM generate_series(1, 24000) n;
        CREATE INDEX ON orders ("Id");
        CREATE INDEX ON orders ("Customer");
        CREATE INDEX ON order_lines ("OrderId");
        CREATE VIEW order_archive AS WITH disk AS MATERIALIZED (SELECT pg_sleep(1.2)) SELECT orders.* FROM disk, orders;
        ANALYZE orders, order_lines;
        """;

    record Order(int Id, int Customer);

    record Line(int Id, int OrderId, int Cents);

    class Store(string connection) : DbContext
    {
        public DbSet<Order> Orders => Set<Order>();
        public DbSet<Line> Lines => Set<Line>();

        protected override void OnConfiguring(DbContextOptionsBuilder options) => options.UseNpgsql(connection);

        protected override void OnModelCreating(ModelBuilder model)
        {
            model.Entity<Order>().ToTable("orders");
            model.Entity<Line>().ToTable("order_lines");
        }
    }

    static readonly string Connection = Environment.GetEnvironmentVariable("POSTGRES");

    /// <summary>One slow query for each request, beside a quick one.</summary>
    public static void RunHistory()
    {
        var database = Prepare();
        var app = Site.Create();
        app.MapGet("/history/{customer}", async (int customer) =>
            new { Open = await CountOpenAsync(database, customer), Archived = await SearchArchiveAsync(database, customer) });
        app.Serve("/history/", visitors: 3, restMs: 50);
    }

    /// <summary>A query for each of the 60 orders on a page.</summary>
    public static void RunList()
    {
        Prepare().Dispose();
        var app = Site.Create();
        app.MapGet("/orders/{customer}", (int customer) => LoadLinesOneByOneAsync(customer));
        app.Serve("/orders/", visitors: 1, restMs: 100);
    }

    /// <summary>Healthy: one quick query for each request.</summary>
    public static void RunStatus()
    {
        var database = Prepare();
        var app = Site.Create();
        app.MapGet("/status/{customer}", (int customer) => CountOpenAsync(database, customer));
        app.Serve("/status/", visitors: 2, restMs: 40);
    }

    /// <summary>A short job that runs a great deal of code once, and ends. It needs no server, and prints nothing.</summary>
    public static void ExportSchema()
    {
        using var store = new Store("Host=127.0.0.1");
        var totals = from order in store.Orders
                     join line in store.Lines on order.Id equals line.OrderId
                     group line.Cents by order.Customer into customer
                     select new { customer.Key, Cents = customer.Sum() };
        var export = new { Tables = store.Database.GenerateCreateScript(), Totals = totals.ToQueryString() };
        File.WriteAllText(Path.Combine(Path.GetTempPath(), "schema.json"), JsonSerializer.Serialize(export));
    }

    static NpgsqlDataSource Prepare()
    {
        var database = NpgsqlDataSource.Create(Connection);
        using var command = database.CreateCommand(Schema);
        command.ExecuteNonQuery();
        return database;
    }

    static async Task<long> CountOpenAsync(NpgsqlDataSource database, int customer)
    {
        await using var command = database.CreateCommand("""SELECT count(*) FROM orders WHERE "Customer" = $1""");
        command.Parameters.AddWithValue(customer);
        return (long)await command.ExecuteScalarAsync();
    }

    static async Task<long> SearchArchiveAsync(NpgsqlDataSource database, int customer)
    {
        await using var command = database.CreateCommand("""SELECT count(*) FROM order_archive WHERE "Customer" = $1""");
        command.Parameters.AddWithValue(customer);
        return (long)await command.ExecuteScalarAsync();
    }

    static async Task<Dictionary<int, int>> LoadLinesOneByOneAsync(int customer)
    {
        await using var store = new Store(Connection);
        var totals = new Dictionary<int, int>();
        foreach (var order in await store.Orders.Where(order => order.Customer == customer).ToListAsync())
            totals[order.Id] = (await store.Lines.Where(line => line.OrderId == order.Id).ToListAsync()).Sum(line => line.Cents);
        return totals;
    }
}
