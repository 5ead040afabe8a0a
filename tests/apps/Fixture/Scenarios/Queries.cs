#if NET6_0_OR_GREATER
namespace Fixture;

// One database command, published as Npgsql publishes it: an activity whose tags hold the connection string.
sealed class Queries : Scenario
{
    const string Secret = "hunter2";

    readonly ActivitySource source = new("Npgsql");

    public override object Go()
    {
        const string statement = "SELECT total FROM orders";
        using (var activity = source.StartActivity("orders", ActivityKind.Client))
        {
            activity?.SetTag("db.system", "postgresql");
            activity?.SetTag("db.connection_string", $"Host=db;Password=a],[{Secret}");
            activity?.SetTag("db.statement", statement);
        }
        return new { statement, secret = Secret };
    }
}
#endif
