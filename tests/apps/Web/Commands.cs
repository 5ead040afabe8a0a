using Microsoft.Data.SqlClient;
using Microsoft.Data.Sqlite;
using Microsoft.EntityFrameworkCore;
using Npgsql;

namespace Web;

sealed class Item
{
    public int Id { get; set; }
    public string Name { get; set; }
}

sealed class Store(Action<DbContextOptionsBuilder> use) : DbContext
{
    public DbSet<Item> Items => Set<Item>();

    protected override void OnConfiguring(DbContextOptionsBuilder options) => use(options);
}

/// <summary>Requests that run known database commands.</summary>
static class Commands
{
    const string Sqlite = "Data Source=store;Mode=Memory;Cache=Shared";
    static readonly SqliteConnection KeepsSqliteAlive = new(Sqlite);

    public static void Map(WebApplication app, string postgres, string sqlServer)
    {
        Store OnSqlite() => new(options => options.UseSqlite(Sqlite));
        Store OnPostgres() => new(options => options.UseNpgsql(postgres));

        app.MapGet("/prepare", async () =>
        {
            KeepsSqliteAlive.Open();
            foreach (var store in new[] { OnSqlite(), OnPostgres() })
                await using (store)
                    await store.Database.EnsureCreatedAsync();
        });

        app.MapGet("/sqlite/{count}", (int count) => FindOneByOne(OnSqlite(), count));
        app.MapGet("/ef-postgres/{count}", (int count) => FindOneByOne(OnPostgres(), count));
        app.MapGet("/npgsql/{count}", async (int count) =>
        {
            for (int i = 0; i < count; i++)
                await RunOnPostgres(postgres, $"SELECT {i}, 'card-4111-{i}' AS secret");
            return new { trace = Work.TraceId };
        });
        app.MapGet("/npgsql-error", () => Assert<PostgresException>(() => RunOnPostgres(postgres, "SELECT * FROM missing")));
        app.MapGet("/sqlclient/{count}", async (int count) =>
        {
            await using var connection = new SqlConnection(sqlServer);
            await Assert<InvalidOperationException>(new SqlCommand("DELETE FROM closed", connection).ExecuteNonQueryAsync);
            await connection.OpenAsync();
            for (int i = 0; i < count; i++)
            {
                await new SqlCommand("UPDATE stock SET sold = sold + 1", connection).ExecuteNonQueryAsync();
                new SqlCommand("UPDATE audit SET seen = seen + 1", connection).ExecuteNonQuery();
            }
        });
    }

    static async Task<object> FindOneByOne(Store store, int count)
    {
        await using (store)
        {
            await store.Items.CountAsync();
            for (int id = 0; id < count; id++)
                await store.Items.FirstOrDefaultAsync(item => item.Id == id);
        }
        return new { trace = Work.TraceId };
    }

    public static async Task RunOnPostgres(string postgres, string sql)
    {
        await using var connection = new NpgsqlConnection(postgres);
        await connection.OpenAsync();
        await new NpgsqlCommand(sql, connection).ExecuteScalarAsync();
    }

    static async Task Assert<TException>(Func<Task> fails) where TException : Exception
    {
        try
        {
            await fails();
        }
        catch (TException)
        {
            return;
        }
        throw new InvalidOperationException("the command did not fail");
    }
}
