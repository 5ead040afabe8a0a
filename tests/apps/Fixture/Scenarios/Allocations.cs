namespace Fixture;

// Two types of one size, allocated 80 to 20 in a random order (allocation ticks alias on a regular one), and then
// some large arrays. Sizes are as the GC counts them in a 64-bit process.
sealed class Allocations : Scenario
{
    const int ObjectBytes = 16 + 8 * 8;
    const int LargeLength = 1 << 18, LargeBytes = 24 + 4 * LargeLength;

    readonly long smallBytes = Options.Int("mb", 200) * 1_000_000L;
    readonly int largeCount = Options.Int("large", 20);
    readonly Random random = new(1);

    public override object Go()
    {
        long apples = 0, pears = 0;
        while (apples + pears < smallBytes)
        {
            if (random.Next(100) < 80)
                apples += MakeApple();
            else
                pears += MakePear();
        }
        for (int i = 0; i < largeCount; i++)
            MakeImage();

        return new
        {
            thread = Work.ThreadId(),
            small = new[]
            {
                new { type = "Fixture.Apple", site = "Allocations.MakeApple", bytes = apples },
                new { type = "Fixture.Pear", site = "Allocations.MakePear", bytes = pears },
            },
            large = new
            {
                type = "Fixture.Pixel[]",
                site = "Allocations.MakeImage",
                bytes = (long)largeCount * LargeBytes,
                count = largeCount,
            },
        };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int MakeApple()
    {
        Work.Kept = new Apple();
        return ObjectBytes;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int MakePear()
    {
        Work.Kept = new Pear();
        return ObjectBytes;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeImage() => Work.Kept = new Pixel[LargeLength];
}

#pragma warning disable CS0649 // the fields only give the types their size
abstract class Fruit
{
    public long A, B, C, D, E, F, G, H;
}

sealed class Apple : Fruit;

sealed class Pear : Fruit;

struct Pixel
{
    public int Colour;
}
