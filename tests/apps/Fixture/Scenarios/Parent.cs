namespace Fixture;

// Runs this program again, as scenario `child`, and waits for it. The child inherits the environment, so it hangs
// if a diagnostic port suspends it and nobody resumes it.
sealed class Parent : Scenario
{
    readonly string scenario = Options.Text("child", "idle");

    public override object Go()
    {
        var start = new ProcessStartInfo(Process.GetCurrentProcess().MainModule.FileName)
        {
            ArgumentList = { typeof(Parent).Assembly.Location, scenario, "auto=0" },
            RedirectStandardOutput = true,
        };
        using var child = Process.Start(start);
        string output = child.StandardOutput.ReadToEnd();
        child.WaitForExit();
        return new { child_pid = child.Id, child_exit_code = child.ExitCode, child_output = output };
    }
}
