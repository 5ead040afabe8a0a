namespace Fixture;

// As much of everything as is asked for, to try the limits of what is shown of a process:
//
//     an exception    of `levels` in all, the outermost with a message of `characters`; a thread waits in its handler
//     a string        of `characters`, in the one ExcessText
//     awaits          `awaits` calls of Excess.DeeperAsync, of which the innermost waits for `tasks` that never end
sealed class Excess : Scenario
{
    readonly int levels = Options.Int("levels", 1), characters = Options.Int("characters", 1);
    readonly TaskCompletionSource<int>[] never =
        Enumerable.Range(0, Options.Int("tasks", 1)).Select(_ => new TaskCompletionSource<int>()).ToArray();
    readonly ManualResetEventSlim isHandling = new();

    public Excess()
    {
        Work.Kept = new ExcessText { Text = new string('x', characters) };
        var task = Task.WhenAll(never.Select(source => WaitAsync(source.Task)));
        for (int count = Options.Int("awaits", 1); count > 0; count--)
            task = DeeperAsync(task);
        Work.Start("handler", Handle);
        isHandling.Wait();
    }

    public override object Go() => new { };

    static async Task WaitAsync(Task task) => await task;

    static async Task DeeperAsync(Task task) => await task;

    void Handle()
    {
        Exception inner = null;
        for (int level = 1; level < levels; level++)
            inner = new InvalidOperationException("inner", inner);
        try
        {
            throw new InvalidOperationException(new string('m', characters), inner);
        }
        catch (InvalidOperationException)
        {
            isHandling.Set();
            Thread.Sleep(Timeout.Infinite);
        }
    }
}

sealed class ExcessText
{
    public string Text;
}
