using System.Buffers;
using System.Collections.Concurrent;
using System.IO.Compression;
using System.Security.Cryptography;
using System.Threading.Channels;

namespace Patients;

public static class Healthy
{
    public sealed record Product(int Id, string Name, decimal Price, string[] Tags);

    static readonly Product[] Products =
        Enumerable.Range(0, 1000).Select(id => new Product(id, $"product {id}", 5 + id % 90, ["home", "oak"])).ToArray();

    [Patient("idle")]
    public static void StartIdle()
    {
        var jobs = new BlockingCollection<Action>();
        for (int i = 0; i < 3; i++)
            Load.Worker($"worker {i}", 0, () => jobs.Take()());
    }

    // Busy: it answers as fast as its visitors ask.
    [Patient("busy-web")]
    public static Task StartBusyWeb() => ServeProducts(visitors: 4);

    // The same, for visitors from outside.
    [Patient("web")]
    public static Task StartWeb() => ServeProducts(visitors: 0);

    static Task ServeProducts(int visitors) => Load.ServeAsync(
        app => app.MapGet("/products/{page}", (int page) => Products.Skip(page * 20).Take(20)), "/products/3", visitors, 0);

    // Busy: its stages take turns on one thread, with buffers that it reuses.
    [Patient("busy-pipeline")]
    public static void StartPipeline()
    {
        var keys = new int[6000];
        var block = new byte[24_000];
        Load.Busy("pipeline", 0.8, () =>
        {
            Generate(keys);
            Array.Sort(keys);
            Encode(keys, block);
            Compress(block);
            Sign(block);
        });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Generate(int[] keys)
    {
        for (int round = 0; round < 10; round++)
            for (int i = 0; i < keys.Length; i++)
                keys[i] = Random.Shared.Next(1 << 20);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Encode(int[] keys, byte[] block)
    {
        for (int round = 0; round < 20; round++)
            for (int i = 1; i < keys.Length; i++)
                block[4 * i + round % 4] = (byte)((keys[i] - keys[i - 1]) / (round + 1));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compress(byte[] block)
    {
        var packed = ArrayPool<byte>.Shared.Rent(2 * block.Length);
        BrotliEncoder.TryCompress(block, packed, out _, quality: 1, window: 16);
        ArrayPool<byte>.Shared.Return(packed);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sign(byte[] block)
    {
        for (int round = 0; round < 10; round++)
            SHA256.HashData(block);
    }

    // Its entries outlive their first collections, and then make room for others.
    [Patient("cache")]
    public static void StartCache()
    {
        var entries = Enumerable.Range(0, 4000).Select(_ => new byte[2000]).ToArray();
        for (int i = 0; i < 2; i++)
            Load.Worker($"reader {i}", 5, () =>
            {
                var fresh = new byte[2000];
                lock (entries)
                    entries[Random.Shared.Next(entries.Length)] = fresh;
                GC.KeepAlive(new byte[40_000]);
            });
    }

    // Now and then a message is bad, and that is an exception.
    [Patient("consumer")]
    public static void StartConsumer()
    {
        var messages = Channel.CreateBounded<string>(100);
        int sent = 0;
        Load.Worker("broker", 10, () => messages.Writer.TryWrite(++sent % 80 == 0 ? "bad" : $"{sent}"));
        Task.Run(async () =>
        {
            await foreach (string message in messages.Reader.ReadAllAsync())
            {
                try
                {
                    await Task.Delay(int.Parse(message) % 3);
                }
                catch (FormatException)
                {
                }
            }
        });
    }
}
