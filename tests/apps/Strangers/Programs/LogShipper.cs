using System.IO.Compression;
using System.Security.Cryptography;
using System.Text.Json;

namespace Strangers;

/// <summary>Healthy: a pipeline whose time is spread over its steps, and that reuses its buffers.</summary>
sealed class LogShipper
{
    readonly long[] times = new long[1500];
    readonly MemoryStream json = new();
    readonly byte[] packed = new byte[1 << 18], sealedUp = new byte[1 << 18], digest = new byte[64];
    readonly Aes cipher = Aes.Create();
    readonly Utf8JsonWriter writer;

    LogShipper() => writer = new Utf8JsonWriter(json);

    public long Shipped { get; private set; }

    /// <summary>Keeps one core busy.</summary>
    public static void Run()
    {
        Stage.Repeat("shipper", 0, new LogShipper().ShipBatch);
        Stage.Serve();
    }

    /// <summary>Wants about half of a core.</summary>
    public static void RunInBursts()
    {
        for (int i = 0; i < 3; i++)
            Stage.Repeat($"shipper {i}", 8, new LogShipper().ShipBatch);
        Stage.Serve();
    }

    void ShipBatch()
    {
        Gather();
        Serialize();
        var batch = json.GetBuffer().AsSpan(0, (int)json.Length);
        Shipped += Validate(batch);
        Sign(batch);
        Encrypt(Compress(batch));
    }

    void Gather()
    {
        for (int i = 0; i < times.Length; i++)
            times[i] = Random.Shared.NextInt64(TimeSpan.TicksPerDay);
        Array.Sort(times);
    }

    void Serialize()
    {
        json.SetLength(0);
        writer.Reset();
        writer.WriteStartArray();
        foreach (long time in times)
        {
            writer.WriteStartObject();
            writer.WriteString("at", DateTime.UnixEpoch.AddTicks(time));
            writer.WriteNumber("ms", time % 9973 / 8.0);
            writer.WriteEndObject();
        }
        writer.WriteEndArray();
        writer.Flush();
    }

    static int Validate(ReadOnlySpan<byte> batch)
    {
        int entries = 0;
        for (var reader = new Utf8JsonReader(batch); reader.Read();)
            if (reader.TokenType == JsonTokenType.String ? reader.TryGetDateTime(out _) : reader.TokenType == JsonTokenType.Number && reader.GetDouble() >= 0)
                entries++;
        return entries;
    }

    void Sign(ReadOnlySpan<byte> batch) => SHA512.HashData(batch, digest);

    int Compress(ReadOnlySpan<byte> batch) => BrotliEncoder.TryCompress(batch, packed, out int size, quality: 0, window: 16) ? size : 0;

    void Encrypt(int size) => cipher.EncryptCbc(packed.AsSpan(0, size), digest.AsSpan(0, 16), sealedUp);
}
