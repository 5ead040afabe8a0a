using System.Runtime.InteropServices;

namespace Fixture;

// Memory of known kinds. Each `go` takes and touches `heap` MiB of objects, `native` MiB from malloc, and a MiB of stack
// on each of `stacks` threads.
sealed class Hoard : Scenario
{
    const int MiB = 1 << 20;

    readonly int heap = Options.Int("heap", 0), native = Options.Int("native", 0), stacks = Options.Int("stacks", 0);
    readonly List<byte[]> objects = [];

    public override object Go()
    {
        for (int i = 0; i < heap; i++)
        {
            objects.Add(new byte[MiB]);
            Array.Fill(objects[^1], (byte)1);
        }
        byte[] page = Enumerable.Repeat((byte)1, MiB / 64).ToArray();
        for (int i = 0; i < native * 64; i++)
            Marshal.Copy(page, 0, Marshal.AllocHGlobal(page.Length), page.Length);
        using var touched = new CountdownEvent(stacks);
        for (int i = 0; i < stacks; i++)
            new Thread(() => HoldStack(touched), 2 * MiB) { IsBackground = true }.Start();
        touched.Wait();
        return new { heap = heap * MiB, native = native * MiB, stacks = stacks * MiB };
    }

    static void HoldStack(CountdownEvent touched)
    {
        Span<byte> room = stackalloc byte[MiB];
        room.Fill(1);
        touched.Signal();
        Thread.Sleep(Timeout.Infinite);
        Work.Result = room[0];
    }
}
