using System.Diagnostics.Tracing;

namespace Fixture;

// One event of each shape, from the providers Fixture-Events and Fixture-Structured. The answers hold their fields.
// Ask for all keywords (0xFFFFFFFFFFFFFFFF), or the runtime leaves some out. .NET Core 3.1 cannot describe arrays.
sealed class Events : Scenario
{
    // Made before `ready`, since a provider's events are not all delivered while it is being constructed.
    readonly PlainSource plain = new();
    readonly StructuredSource structured = new();

    public override object Go()
    {
        var integers = new
        {
            i8 = sbyte.MinValue,
            u8 = byte.MaxValue,
            i16 = short.MinValue,
            u16 = ushort.MaxValue,
            i32 = int.MinValue,
            u32 = uint.MaxValue,
            i64 = long.MinValue,
            u64 = ulong.MaxValue,
        };
        var others = new
        {
            flag = true,
            letter = 'é',
            f32 = 1.5f,
            f64 = -2.25e100,
            id = new Guid("01234567-89ab-cdef-0123-456789abcdef"),
            time = new DateTime(2024, 2, 29, 12, 34, 56, DateTimeKind.Utc),
            day = DayOfWeek.Friday,
        };
        var texts = new { empty = "", unicode = "naïve 日本語 🙂", hostile = "=1+1,\"q\" <b>\\\n\u001b[31m" };
        var arrays = new { numbers = new[] { 1, -2, 3 }, none = new long[0], reals = new[] { 0.5, 4 }, after = 7 };
        KeyValuePair<string, string>[] pairs = [new("a", "1"), new("b", "2")];
        var nested = new { name = "outer", inner = new { depth = 1, innermost = new { depth = 2, text = "core" } }, after = 7 };

        plain.Empty();
        plain.Integers(integers.i8, integers.u8, integers.i16, integers.u16, integers.i32, integers.u32, integers.i64, integers.u64);
        plain.Others(others.flag, others.letter, others.f32, others.f64, others.id, others.time, others.day);
        plain.Texts(texts.empty, texts.unicode, texts.hostile);
        structured.Arrays(arrays.numbers, arrays.none, arrays.reals, arrays.after);
        structured.Pairs(pairs);
        structured.Write("Nested", nested);
        return new
        {
            Empty = new { },
            Integers = integers,
            Others = others,
            Texts = texts,
            Arrays = arrays,
            Pairs = new { pairs },
            Nested = nested,
        };
    }
}

[EventSource(Name = "Fixture-Events")]
sealed class PlainSource() : EventSource(throwOnEventWriteErrors: true)
{
    [Event(1)]
    public void Empty() => WriteEvent(1);

    [Event(2)]
    public void Integers(sbyte i8, byte u8, short i16, ushort u16, int i32, uint u32, long i64, ulong u64) =>
        WriteEvent(2, new object[] { i8, u8, i16, u16, i32, u32, i64, u64 });

    [Event(3)]
    public void Others(bool flag, char letter, float f32, double f64, Guid id, DateTime time, DayOfWeek day) =>
        WriteEvent(3, new object[] { flag, letter, f32, f64, id, time, day });

    [Event(4)]
    public void Texts(string empty, string unicode, string hostile) => WriteEvent(4, empty, unicode, hostile);
}

[EventSource(Name = "Fixture-Structured")]
sealed class StructuredSource() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
{
    [Event(1)]
    public void Arrays(int[] numbers, long[] none, double[] reals, int after) =>
        WriteEvent(1, new object[] { numbers, none, reals, after });

    [Event(2)]
    public void Pairs(IEnumerable<KeyValuePair<string, string>> pairs) => WriteEvent(2, new object[] { pairs });
}
