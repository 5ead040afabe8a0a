using System.Runtime.InteropServices;

namespace Strangers;

/// <summary>Decodes scanned pages into unmanaged memory, and never frees it.</summary>
static class Scanner
{
    const int Width = 1024, Height = 768;
    static readonly byte[] Line = [.. Enumerable.Range(0, Width).Select(x => (byte)(x * 31))];

    public static string Latest { get; private set; }

    public static void Run()
    {
        Stage.Repeat("scanner", 60, () =>
        {
            nint page = DecodePageUnmanaged();
            Latest = $"page at {DateTime.UtcNow:T} is {(Marshal.ReadByte(page, Width + 1) > 250 ? "blank" : "printed")}";
        });
        Stage.Serve();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static nint DecodePageUnmanaged()
    {
        nint pixels = Marshal.AllocHGlobal(Width * Height);
        for (int y = 0; y < Height; y++)
            Marshal.Copy(Line, 0, pixels + y * Width, Width);
        return pixels;
    }
}
