using System.Text.Json;
using Microsoft.Diagnostics.Runtime;

namespace Oracle;

// A dump as ClrMD reads it. Addresses are numbers.
static class Dump
{
    public static object Read(string path)
    {
        using var target = DataTarget.LoadDump(path, new DataTargetOptions { SymbolPaths = [] }); // no symbol server
        var clr = target.ClrVersions.Single();
        using var runtime = clr.CreateRuntime(Path.Combine(Path.GetDirectoryName(clr.ModuleInfo.FileName), "libmscordaccore.so"), ignoreMismatch: true);
        var heap = runtime.Heap;
        var objects = heap.CanWalkHeap ? heap.EnumerateObjects().Where(o => o.IsValid).ToList() : [];

        // While the dump is open.
        return JsonSerializer.SerializeToElement(new
        {
            server = heap.IsServer,
            types = objects.GroupBy(o => o.Type.MethodTable).Select(group => new
            {
                method_table = group.Key,
                name = group.First().Type.Name,
                count = group.Count(),
                bytes = group.Sum(o => (long)o.Size),
            }),
            live = Live(heap).Order(),
            threads = runtime.Threads.Where(thread => thread.IsAlive).Select(thread => new
            {
                id = thread.ManagedThreadId,
                os_id = thread.OSThreadId,
                exception = thread.CurrentException?.Type.Name,
                frames = thread.EnumerateStackTrace().Where(frame => frame.Kind == ClrStackFrameKind.ManagedMethod)
                    .Select(frame => frame.Method?.Signature),
            }),
            locks = heap.EnumerateSyncBlocks().Where(block => block.IsMonitorHeld)
                .Select(block => Lock(heap.GetObject(block.Object), runtime.Threads.FirstOrDefault(t => t.Address == block.HoldingThreadAddress), false))
                .Concat(objects.Where(o => o.GetThinLock() != null).Select(o => Lock(o, o.GetThinLock().Thread, true))),
        });
    }

    static object Lock(ClrObject held, ClrThread owner, bool thin) =>
        new { address = held.Address, type = held.Type?.Name, owner_os_id = owner?.OSThreadId, thin };

    static HashSet<ulong> Live(ClrHeap heap)
    {
        var live = new HashSet<ulong>();
        var pending = new Stack<ClrObject>(heap.EnumerateRoots().Select(root => root.Object));
        while (pending.TryPop(out var next))
            if (next.IsValid && live.Add(next.Address))
                foreach (var reference in next.EnumerateReferences(carefully: false, considerDependantHandles: true))
                    pending.Push(reference);
        return live;
    }
}
