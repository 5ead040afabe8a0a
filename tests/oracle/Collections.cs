using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Analysis.GC;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Oracle;

// PerfView's GCStats: the collections that ended within the recording, and their totals.
static class Collections
{
    static readonly Gens[] Generations = [Gens.Gen0, Gens.Gen1, Gens.Gen2, Gens.GenLargeObj, Gens.GenPinObj];

    public static object Read(string path)
    {
        using var source = Recording.Open(path);
        source.NeedLoadedDotNetRuntimes();
        source.Process();

        var runtime = source.Processes().Select(process => process.LoadedDotNetRuntime()).FirstOrDefault(r => r != null);
        var all = runtime?.GC.GCs.Where(gc => gc.IsComplete).ToList() ?? [];
        return new
        {
            count = all.Count,
            gen0 = all.Count(gc => gc.Generation == 0),
            gen1 = all.Count(gc => gc.Generation == 1),
            gen2 = all.Count(gc => gc.Generation == 2),
            pause_total_ms = all.Sum(gc => gc.PauseDurationMSec),
            pause_max_ms = all.Select(gc => gc.PauseDurationMSec).DefaultIfEmpty().Max(),
            // From .NET 9 on, server GC starts with one heap, and TraceEvent then takes it for workstation GC.
            server = all.Any(gc => gc.HeapCount > 1),
            heaps = all.Select(gc => gc.HeapCount).DefaultIfEmpty().Max(),
            collections = all.Select(Describe).ToList(),
        };
    }

    static object Describe(TraceGC gc) => new
    {
        number = gc.Number,
        generation = gc.Generation,
        reason = gc.Reason.ToString(),
        type = gc.Type.ToString(),
        start_ms = gc.StartRelativeMSec,
        pause_start_ms = gc.PauseStartRelativeMSec,
        pause_ms = gc.PauseDurationMSec,
        suspend_ms = gc.SuspendDurationMSec,
        duration_ms = gc.DurationMSec,
        // A background collection on a server tells its history after its end, and TraceEvent then files it under another.
        before_bytes = gc.PerHeapHistories.Count == gc.HeapCount
            ? gc.PerHeapHistories.Sum(heap => heap.GenData.Sum(generation => generation.SizeBefore))
            : (long?)null,
        after_bytes = Bytes(gc.HeapSizeAfterMB),
        promoted_bytes = Bytes(gc.PromotedMB),
        pinned_objects = gc.HeapStats?.PinnedObjectCount,
        generation_before_bytes = Generations.Select(generation => Bytes(gc.GenSizeBeforeMB[(int)generation])).ToList(),
        generation_after_bytes = Generations.Select(generation => Bytes(gc.GenSizeAfterMB(generation))).ToList(),
    };

    static long? Bytes(double megabytes) => double.IsNaN(megabytes) ? null : (long)Math.Round(megabytes * 1e6);
}
