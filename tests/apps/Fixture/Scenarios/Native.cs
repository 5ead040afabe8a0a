using System.Runtime.InteropServices;

namespace Fixture;

// One thread that calls `spin` in the native library at `library` over and over. Without one, it has the kernel fill a
// buffer with zeros.
sealed class Native : Scenario
{
    delegate void Spin();

    public Native()
    {
        string library = Options.Text("library", null);
        if (library == null)
        {
            Work.Start("busy", ReadZeros);
            return;
        }
        var spin = Marshal.GetDelegateForFunctionPointer<Spin>(NativeLibrary.GetExport(NativeLibrary.Load(library), "spin"));
        Work.Start("busy", () => CallOut(spin));
    }

    public override object Go() => new { };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CallOut(Spin spin)
    {
        while (true)
            spin();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReadZeros()
    {
        using var zeros = File.OpenRead("/dev/zero");
        var buffer = new byte[1 << 20];
        while (zeros.Read(buffer) > 0)
            continue;
    }
}
