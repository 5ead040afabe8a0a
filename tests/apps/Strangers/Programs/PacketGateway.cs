using System.Diagnostics.Tracing;

namespace Strangers;

/// <summary>Healthy, but it writes an event for each packet: more than a small buffer holds if the reader stalls.</summary>
static class PacketGateway
{
    [EventSource(Name = "Gateway-Packets")]
    sealed class Events : EventSource
    {
        [Event(1)]
        public void Forwarded(int port, string header) => WriteEvent(1, port, header);
    }

    static readonly Events Log = new();
    static readonly string Header = new('7', 400);
    static readonly long[] PacketsByPort = new long[16];

    public static void Run()
    {
        Stage.Repeat("gateway", 10, () =>
        {
            for (int i = 0; i < 100; i++)
            {
                int port = Random.Shared.Next(PacketsByPort.Length);
                PacketsByPort[port]++;
                Log.Forwarded(port, Header);
            }
        });
        Stage.Serve();
    }
}
