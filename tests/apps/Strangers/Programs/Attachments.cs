using System.Security.Cryptography;

namespace Strangers;

/// <summary>Reads all of a file of megabytes into a new array, to look at its start.</summary>
static class Attachments
{
    static readonly byte[] Stored = RandomNumberGenerator.GetBytes(3 << 20);

    public static void Run()
    {
        var app = Site.Create();
        app.MapGet("/attachments/{id}", (int id) =>
        {
            byte[] content = BufferWholeAttachment(new MemoryStream(Stored, 0, Stored.Length - id * 4096));
            return new { id, content.Length, Tag = Convert.ToHexString(SHA256.HashData(content.AsSpan(0, 512))) };
        });
        app.Serve("/attachments/", visitors: 2, restMs: 25);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] BufferWholeAttachment(Stream source)
    {
        var content = new byte[source.Length];
        source.ReadExactly(content);
        return content;
    }
}
