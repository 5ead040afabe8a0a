using System.Collections.Concurrent;
using System.Net.Mail;

namespace Strangers;

/// <summary>Healthy: consumers that mostly wait for work, a brief lock, and now and then a rejected address.</summary>
static class MailQueue
{
    static readonly BlockingCollection<string> Outbox = new(100);
    static readonly Dictionary<string, int> SentByHost = [];
    static int queued, rejected;

    public static void Run()
    {
        Stage.Repeat("intake", 50, () => Outbox.Add(++queued % 60 == 0 ? "no address" : $"reader{queued}@host{queued % 9}.example"));
        for (int i = 0; i < 6; i++)
            Stage.Repeat($"sender {i}", 0, () => Send(Outbox.Take()));
        Stage.Serve();
    }

    static void Send(string recipient)
    {
        try
        {
            string host = new MailAddress(recipient).Host;
            lock (SentByHost)
                SentByHost[host] = SentByHost.GetValueOrDefault(host) + 1;
        }
        catch (FormatException)
        {
            Interlocked.Increment(ref rejected);
        }
    }
}
