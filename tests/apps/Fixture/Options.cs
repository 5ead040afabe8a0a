namespace Fixture;

// The NAME=VALUE arguments. One that nothing reads is an error, so that a misspelt option cannot weaken a test.
static class Options
{
    static Dictionary<string, string> unread;

    public static void Parse(IEnumerable<string> args) =>
        unread = args.Select(arg => arg.Split('=', 2)).ToDictionary(pair => pair[0], pair => pair[1]);

    public static string Text(string name, string fallback) => unread.Remove(name, out string value) ? value : fallback;

    public static int Int(string name, int fallback) => int.Parse(Text(name, fallback.ToString()));

    public static bool Flag(string name) => bool.Parse(Text(name, "false"));

    public static void RefuseUnread()
    {
        if (unread.Count > 0)
            throw new ArgumentException($"unknown option: {string.Join(", ", unread.Keys)}");
    }
}
