using System.Reflection.Emit;
using System.Text.RegularExpressions;

namespace Fixture;

// Every kind of method that needs a name, each first run on `go`, and each on the stack above Work.Spin for `ms`.
sealed class Names : Scenario
{
    readonly int milliseconds = Options.Int("ms", 150);
    readonly int dynamicCount = Options.Int("dynamic", 8);

    // While one dynamic method lives the runtime keeps their code heap, and so hands its addresses out again.
    readonly Func<int, int> anchor = Compile("Anchor", nameof(CalledByEven));

    public Names() => anchor(0);

    public override object Go()
    {
        Precompiled();
        Generic<int>();
        new Box<string>().Open(milliseconds);
        FetchAsync().Wait();
        WithLambda();
        var dynamic = Enumerable.Range(0, dynamicCount).ToDictionary(i => $"Dynamic{i}", RunAndCollect);
        return new
        {
            ready_to_run = "Regex.Replace",
            generic_method = "Names.Generic",
            generic_type = "Box",
            async_method = "Names.FetchAsync",
            lambda_in = "Names.WithLambda",
            dynamic_callees = dynamic,
        };
    }

    // The framework is ReadyToRun code, and a method that runs once is never compiled again.
    [MethodImpl(MethodImplOptions.NoInlining)]
    void Precompiled() => Work.Kept = new Regex("a").Replace("a", Evaluate);

    string Evaluate(Match match) => Work.Spin(milliseconds).ToString();

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Generic<T>() => Work.Kept = (default(T), Work.Spin(milliseconds));

    async Task FetchAsync()
    {
        await Task.Yield();
        Work.Spin(milliseconds);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void WithLambda()
    {
        Func<int> lambda = () => Work.Spin(milliseconds) + 1;
        lambda();
    }

    // Each dynamic method is freed before the next is made, which then gets its address. Neighbours call different
    // methods, so a frame that was named after the address's other owner shows up above the wrong callee.
    string RunAndCollect(int number)
    {
        string callee = number % 2 == 0 ? nameof(CalledByEven) : nameof(CalledByOdd);
        RunDynamic($"Dynamic{number}", callee);
        for (int i = 0; i < 3; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return $"Names.{callee}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void RunDynamic(string name, string callee) => Compile(name, callee)(milliseconds / 3);

    static Func<int, int> Compile(string name, string callee)
    {
        var method = new DynamicMethod(name, typeof(int), [typeof(int)], typeof(Names));
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Names).GetMethod(callee));
        il.Emit(OpCodes.Neg); // so that the call is no tail call
        il.Emit(OpCodes.Ret);
        return (Func<int, int>)method.CreateDelegate(typeof(Func<int, int>));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CalledByEven(int milliseconds) => Work.Spin(milliseconds) + 2;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CalledByOdd(int milliseconds) => Work.Spin(milliseconds) + 1;
}

sealed class Box<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Open(int milliseconds) => Work.Kept = (typeof(T), Work.Spin(milliseconds));
}
