using System.Collections;
using System.Runtime.InteropServices;

namespace Patients;

public static class LogLines
{
    const string Line = "2025-03-01;12:30:05;GET;/orders/17;200;12;10.0.0.7;curl/8.5;eu-west;ok;-;-;0;0;1";

    [Patient("allocation-pressure")]
    public static void Start() => Load.Busy("parser", 0.5, () => CountErrors(200));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CountErrors(int lines)
    {
        int errors = 0;
        for (int i = 0; i < lines; i++)
            errors += Line.Split(';').ToList()[4] == "500" ? 1 : 0;
        return errors;
    }
}

public static class Sensors
{
    readonly record struct Reading(int Sensor, double Value);

    static readonly ArrayList Window = new(20_000);

    [Patient("boxing")]
    public static void Start() => Load.Worker("sensors", 8, FillWindow);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void FillWindow()
    {
        Window.Clear();
        for (int i = 0; i < 20_000; i++)
            Window.Add(Measure(i));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Reading Measure(int sensor) => new(sensor, sensor * 0.5);
}

public static class Thumbnails
{
    [Patient("loh-churn")]
    public static void Start() => Load.Worker("images", 20, () => Decode(640, 480));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] Decode(int width, int height)
    {
        var pixels = new byte[width * height * 4];
        pixels[width] = 1;
        return pixels;
    }
}

public static class Housekeeper
{
    [Patient("induced-gc")]
    public static void Start() => Load.Worker("housekeeper", 300, () => FreeMemory());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long FreeMemory()
    {
        GC.Collect();
        return GC.GetTotalMemory(false);
    }
}

// With DOTNET_gcConcurrent=0.
public static class RoadMap
{
    sealed class Junction
    {
        public Junction Next, Across;
    }

    static Junction[] junctions;

    [Patient("long-gc-pauses")]
    public static void Start()
    {
        junctions = new Junction[2_000_000];
        for (int i = 0; i < junctions.Length; i++)
            junctions[i] = new Junction();
        foreach (var junction in junctions)
            (junction.Next, junction.Across) = (Any(), Any());
        Load.Worker("tiles", 100, () => GC.KeepAlive(GC.AllocateUninitializedArray<byte>(8_000_000)));
    }

    static Junction Any() => junctions[Random.Shared.Next(junctions.Length)];
}

public static class Sessions
{
    sealed record Session(Guid Id, byte[] State);

    static readonly Dictionary<Guid, Session> OpenSessions = [];

    [Patient("heap-growth")]
    public static void Start() => Load.Worker("logins", 10, () =>
    {
        for (int i = 0; i < 20; i++)
            SignIn();
    });

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SignIn()
    {
        var session = new Session(Guid.NewGuid(), new byte[4000]);
        GC.KeepAlive(new byte[20_000]);
        OpenSessions[session.Id] = session;
    }
}

// The same through an event of an object, whose field only the process's memory names.
public sealed class Ticker
{
    sealed class Chart(int points)
    {
        readonly double[] prices = new double[points];

        public void Update(double price) => prices[0] = price;
    }

    static readonly Ticker Shared = new();

    event Action<double> PriceChanged;

    [Patient("heap-growth-event")]
    public static void Start() => Load.Worker("charts", 10, () =>
    {
        Shared.PriceChanged += new Chart(1000).Update;
        Shared.PriceChanged(1);
    });
}

public static class Scanner
{
    [Patient("native-memory-growth")]
    public static void Start() => Load.Worker("scanner", 25, () => CapturePage(300_000));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static unsafe byte CapturePage(int size)
    {
        var page = new Span<byte>((void*)Marshal.AllocHGlobal(size), size);
        for (int i = 0; i < size; i++)
            page[i] = (byte)(i * i % 251);
        return page[0];
    }
}

// With DOTNET_GCHeapHardLimit at 64 MiB.
public static class Catalogue
{
    static readonly List<byte[]> Pictures = [];

    [Patient("memory-limit")]
    public static void Start()
    {
        for (int i = 0; i < 5400; i++)
            Pictures.Add(new byte[10_000]);
        Load.Worker("pages", 10, () => GC.KeepAlive(Pictures.Take(10).Select(picture => picture.Clone()).ToList()));
    }
}
