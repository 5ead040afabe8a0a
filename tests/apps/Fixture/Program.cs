// A program that does known things, so that tests can compare a recording with the truth.
//
//     dotnet Fixture.dll SCENARIO [OPTION=VALUE...]
//
// It sets the scenario up, prints `ready`, and then takes one command a line on standard input:
//
//     go      do the scenario's work, and print the planted answers as one line of JSON; can be repeated
//     exit    end with `exit-code` (default 0), as the end of the input does too
//
// With `auto=MS` it reads no input: it goes at once, and exits MS milliseconds after it has answered.

using System.Text.Json;

namespace Fixture;

// To add one, put a subclass into Scenarios/: class `DeepStack` is scenario `deep-stack`. Its constructor runs before
// `ready` and reads all of its options. Guard newer APIs with `#if NET6_0_OR_GREATER` and the like.
abstract class Scenario
{
    // Returns the planted answers.
    public abstract object Go();

    // Answers any other line of input.
    public virtual object Command(string line) => throw new ArgumentException($"unknown command: {line}");
}

static class Program
{
    static int Main(string[] args)
    {
        Options.Parse(args.Skip(1));
        int autoMs = Options.Int("auto", -1);
        int exitCode = Options.Int("exit-code", 0);
        var scenario = Create(args.FirstOrDefault() ?? "");
        Options.RefuseUnread();

        Console.WriteLine("ready");
        if (autoMs >= 0)
        {
            Answer(scenario.Go());
            Thread.Sleep(autoMs);
            return exitCode;
        }
        while (Console.ReadLine() is string line && line != "exit")
            Answer(line == "go" ? scenario.Go() : scenario.Command(line));
        return exitCode;
    }

    static Scenario Create(string name)
    {
        var type = typeof(Scenario).Assembly.GetType($"Fixture.{name.Replace("-", "")}", false, ignoreCase: true);
        if (type == null || !type.IsSubclassOf(typeof(Scenario)))
            throw new ArgumentException($"unknown scenario: '{name}'");
        return (Scenario)Activator.CreateInstance(type);
    }

    static void Answer(object answers) => Console.WriteLine(JsonSerializer.Serialize(answers));
}
