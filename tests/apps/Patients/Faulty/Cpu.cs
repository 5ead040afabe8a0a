using System.Linq.Expressions;
using System.Reflection;
using System.Text.RegularExpressions;

namespace Patients;

public static class Duplicates
{
    static readonly int[] Customers = Enumerable.Range(0, 1500).Select(i => i * 7919 % 1400).ToArray();

    [Patient("cpu-hotspot")]
    public static void Start() => Load.Busy("importer", 0.7, () => CountDuplicates(Customers));

    [Patient("cpu-throttled")]
    public static void StartInContainer() => Load.Busy("importer", 0.3, () => CountDuplicates(Customers));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CountDuplicates(int[] ids)
    {
        int duplicates = 0;
        for (int i = 0; i < ids.Length; i++)
            for (int j = 0; j < i; j++)
                duplicates += ids[i] == ids[j] ? 1 : 0;
        return duplicates;
    }
}

public static class Shipping
{
    [Patient("debug-build")]
    public static void Start()
    {
        var quote = Assembly.LoadFrom(Path.Combine(AppContext.BaseDirectory, "Tariffs.dll"))
            .GetType("Tariffs.Calculator").GetMethod("Quote").CreateDelegate<Func<int, double>>();
        Load.Busy("quotes", 0.3, () => quote(50_000));
    }
}

public static class Coupons
{
    [Patient("exception-storm")]
    public static void Start() => Load.Worker("checkout", 4, () => PercentOf("WELCOME"));

    // What a hostile user typed.
    [Patient("hostile-text")]
    public static void StartWithMarkup() =>
        Load.Worker("\u001b[2J<b>", 4, () => PercentOf("<script>alert(1)</script>\u001b]0;owned\u0007 hunter2 [x](y)"));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int PercentOf(string coupon)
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
}

public static class Filters
{
    [Patient("jit-warmup")]
    public static void Start() => Load.Busy("rules", 0.3, () => BuildPredicate(Random.Shared.Next(1000))(42));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Func<int, bool> BuildPredicate(int limit)
    {
        var amount = Expression.Parameter(typeof(int));
        Expression test = Expression.GreaterThan(amount, Expression.Constant(limit));
        for (int i = 2; i < 30; i++)
            test = Expression.OrElse(test, Expression.Equal(Expression.Modulo(amount, Expression.Constant(i)), Expression.Constant(1)));
        return Expression.Lambda<Func<int, bool>>(test, amount).Compile();
    }
}

public static class Checksums
{
    static readonly int[] Readings = Enumerable.Range(0, 2000).ToArray();

    [Patient("async-overhead")]
    public static void Start() => Load.Busy("batches", 0.7, () => SumReadingsAsync().Wait());

    static async Task<long> SumReadingsAsync()
    {
        long sum = 0;
        foreach (int reading in Readings)
            sum += await Task.Run(() => reading * 3);
        return sum;
    }
}

public static class Patterns
{
    public sealed record Address(string Street, string City, string Zip, string Country);

    static readonly Address Home = new("Station Road 4", "Leeds", "LS1 4DY", "UK");
    static readonly Address[] Batch = Enumerable.Repeat(Home, 200).ToArray();

    [Patient("costly-pattern")]
    public static void StartRegex() => Load.Busy("forms", 0.4, () => Batch.Count(address => IsPostcode(address.Zip)));

    [Patient("costly-reflection")]
    public static void StartReflection() => Load.Busy("mapper", 0.4, () => Batch.Sum(CountFilled));

    [Patient("costly-concatenation")]
    public static void StartConcatenation() => Load.Worker("labels", 10, () => RenderLabels(300));

    [Patient("costly-file")]
    public static void StartFile() => Load.Busy("audit", 0.5, () => Batch.Take(20).Count(Audit));

    [Patient("costly-logging")]
    public static void StartLogging()
    {
        Console.SetError(new StreamWriter("/dev/null") { AutoFlush = true });
        Load.Busy("router", 0.5, () => Batch.Sum(Route));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool IsPostcode(string text) => new Regex(@"^[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}$").IsMatch(text);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CountFilled(object record)
    {
        int filled = 0;
        foreach (var property in record.GetType().GetProperties())
            filled += property.GetCustomAttribute<ObsoleteAttribute>() == null && property.GetValue(record) != null ? 1 : 0;
        return filled;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string RenderLabels(int count)
    {
        string sheet = "";
        for (int i = 0; i < count; i++)
            sheet += Home.Street;
        return sheet;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Audit(Address address)
    {
        File.WriteAllText(Path.Combine(Path.GetTempPath(), "audit.txt"), address.City);
        return true;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Route(Address address)
    {
        Console.Error.WriteLine("routing to {0} in {1}", address.Zip, address.Country);
        return address.Zip.Length;
    }
}
