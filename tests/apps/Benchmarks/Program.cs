// A BenchmarkDotNet suite, run as its users run theirs: it builds a program, and starts that once for each benchmark.
// WORK_PERCENT=150 makes every method half as slow again, which leaves each one's share of the time as it was.

using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Running;

BenchmarkSwitcher.FromAssembly(typeof(Shop.Prices).Assembly).Run(args);

namespace Shop
{
    public class Prices
    {
        static readonly int Percent = int.Parse(Environment.GetEnvironmentVariable("WORK_PERCENT") ?? "100");

        [Benchmark]
        public ulong Total() => Add(3000) + Round(1000);

        [Benchmark]
        [Arguments("a/b c")]
        public ulong Parse(string text) => Add(400 * text.Length);

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
        static ulong Add(int steps) => Mix(steps);

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
        static ulong Round(int steps) => Mix(steps);

        // Each step needs the one before, so the time hardly depends on what else the processor does.
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static ulong Mix(int steps)
        {
            ulong value = 1;
            for (int i = steps * Percent; i > 0; i--)
                value = value * 6364136223846793005 + 1;
            return value;
        }
    }
}
