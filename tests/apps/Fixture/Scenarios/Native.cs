using System.Runtime.InteropServices;

namespace Fixture;

// One thread that calls `spin` in the native library at `library` over and over. Without one, it has the kernel fill a
// buffer with zeros. With `managed=3`, each call is followed by three times its CPU time in Native.Compute.
sealed class Native : Scenario
{
    const int ThreadCpuClock = 3;

    readonly int managed = Options.Int("managed", 0);

    delegate void Spin();

    [DllImport("libc", EntryPoint = "clock_gettime")]
    static extern int ReadClock(int clock, long[] time);

    public Native()
    {
        string library = Options.Text("library", null);
        if (library == null)
        {
            Work.Start("busy", ReadZeros);
            return;
        }
        var spin = Marshal.GetDelegateForFunctionPointer<Spin>(NativeLibrary.GetExport(NativeLibrary.Load(library), "spin"));
        Work.Start("busy", managed > 0 ? () => Alternate(spin) : () => CallOut(spin));
    }

    public override object Go() => new { };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CallOut(Spin spin)
    {
        while (true)
            spin();
    }

    void Alternate(Spin spin)
    {
        var time = new long[2];
        long Now() => ReadClock(ThreadCpuClock, time) + time[0] * 1_000_000_000 + time[1];

        for (long owed = 0; ;)
        {
            long start = Now();
            spin();
            long end = Now();
            for (owed += managed * (end - start); owed > 0; owed -= end - start)
            {
                Compute();
                (start, end) = (end, Now());
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compute()
    {
        ulong state = Work.Result;
        for (int i = 0; i < 500_000; i++)
            state = state * 6364136223846793005 + (state >> 29);
        Work.Result = state;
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
