namespace Strangers;

/// <summary>Sends each multiplication to the thread pool, and awaits it.</summary>
static class FraudScores
{
    static readonly double[] Weights = [.. Enumerable.Range(0, 2000).Select(i => Math.Sin(i))];

    public static string Verdict { get; private set; }

    public static void Run()
    {
        _ = Task.Run(async () =>
        {
            for (int payment = 0; ; payment++)
                Verdict = $"payment {payment} is {(await WeighEachFeatureAsync(payment % 700) > 900 ? "held" : "cleared")}";
        });
        Stage.Serve();
    }

    static async Task<double> WeighEachFeatureAsync(double amount)
    {
        double score = 0;
        foreach (double weight in Weights)
            score += await Task.Run(() => weight * amount);
        return score;
    }
}
