using System.Diagnostics.Tracing;

namespace Fixture;

// Values that the runtime writes in another size than it describes, which TraceEvent misreads. Needs all keywords.
sealed class Deviations : Scenario
{
    readonly ManifestSource manifest = new();
    readonly NamedSource named = new();

    public override object Go()
    {
        var flags = new { yes = true, no = false, text = "abcde" };
        var written = new { yes = true, price = 1.5m, after = 7 };
        var boxed = new { size = Size.Large, after = 7 };
        manifest.WideFlags(flags.yes, flags.no, flags.text);
        manifest.Boxed(boxed.size, boxed.after);
        named.NarrowFlags(flags.yes, flags.no, flags.text);
        named.Write("Written", written);
        return new { WideFlags = flags, Boxed = boxed, NarrowFlags = flags, Written = written };
    }

    public enum Size : byte { Large = 3 }

    [EventSource(Name = "Fixture-Manifest")]
    sealed class ManifestSource() : EventSource(throwOnEventWriteErrors: true)
    {
        [Event(1)]
        public void WideFlags(bool yes, bool no, string text) => WriteEvent(1, new object[] { yes, no, text });

        [Event(2)]
        public void Boxed(Size size, int after) => WriteEvent(2, new object[] { size, after });
    }

    // A source that is given its name in this way is self-describing.
    sealed class NamedSource() : EventSource("Fixture-Named")
    {
        [Event(1)]
        public void NarrowFlags(bool yes, bool no, string text) => WriteEvent(1, new object[] { yes, no, text });
    }
}
