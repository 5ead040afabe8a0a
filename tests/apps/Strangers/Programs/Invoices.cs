using System.Text;

namespace Strangers;

/// <summary>Forces a full collection after each invoice, "to keep memory low".</summary>
static class Invoices
{
    static readonly Dictionary<int, string> Customers = Enumerable.Range(0, 200_000).ToDictionary(i => i, i => $"Customer {i}");

    public static string Latest { get; private set; }

    public static void Run()
    {
        Stage.Repeat("invoices", 80, () =>
        {
            Latest = Render(Random.Shared.Next(Customers.Count));
            TidyUpAfterInvoice();
        });
        Stage.Serve();
    }

    static string Render(int customer)
    {
        var page = new StringBuilder().AppendLine(Customers[customer]);
        for (int line = 1; line <= 40; line++)
            page.AppendLine($"{line,3} {line * 4.5m,10:F2}");
        return page.ToString();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TidyUpAfterInvoice()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}
