namespace Strangers;

/// <summary>Looks for duplicate customers by comparing each new one with all the others.</summary>
static class CustomerMerge
{
    static readonly string[] Known = [.. Enumerable.Range(0, 3000).Select(Address)];
    static readonly Dictionary<string, string> Merged = [];

    public static void Run()
    {
        Stage.Repeat("merge", 0, () => Admit(Address(Random.Shared.Next(5000)).ToUpperInvariant()));
        Stage.Serve();
    }

    static string Address(int number) => $"Flat {number % 40}, {number} Harbour Road, District {number * 7 % 97}";

    static void Admit(string address)
    {
        string plain = address.Trim().ToLowerInvariant();
        Merged[plain] = Known.MinBy(known => EditDistance(plain, known));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int EditDistance(string left, string right)
    {
        Span<int> row = stackalloc int[right.Length + 1];
        for (int j = 0; j < row.Length; j++)
            row[j] = j;
        for (int i = 0; i < left.Length; i++)
        {
            int diagonal = row[0]++;
            for (int j = 1; j < row.Length; j++)
                (diagonal, row[j]) = (row[j], Math.Min(Math.Min(row[j], row[j - 1]) + 1, diagonal + (left[i] == right[j - 1] ? 0 : 1)));
        }
        return row[^1];
    }
}
