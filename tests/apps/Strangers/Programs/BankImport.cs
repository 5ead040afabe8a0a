using System.Globalization;

namespace Strangers;

/// <summary>Finds out that a column is empty by failing to parse it.</summary>
static class BankImport
{
    static readonly string[] Rows = [.. Enumerable.Range(0, 50).Select(i => $"2024-03-{i % 28 + 1:D2};REF{i};{i * 3}.50;{(i % 5 == 0 ? "0.35" : "n/a")}")];

    public static decimal Balance { get; private set; }

    public static void Run()
    {
        Stage.Repeat("import", 15, () =>
        {
            foreach (string[] columns in Rows.Select(row => row.Split(';')))
                Balance += decimal.Parse(columns[2], CultureInfo.InvariantCulture) - ParseOptionalFee(columns[3]);
        });
        Stage.Serve();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static decimal ParseOptionalFee(string text)
    {
        try
        {
            return decimal.Parse(text, CultureInfo.InvariantCulture);
        }
        catch (FormatException)
        {
            return 0;
        }
    }
}
