// Something for `dotnet test` to run.

namespace Suite;

public class Checks
{
    [Xunit.Fact]
    public void TakesItsTime()
    {
        var clock = System.Diagnostics.Stopwatch.StartNew();
        System.Threading.Thread.Sleep(300);
        Xunit.Assert.True(clock.ElapsedMilliseconds >= 250);
    }
}
