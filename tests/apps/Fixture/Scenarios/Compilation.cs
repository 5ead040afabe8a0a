using System.Reflection.Emit;

namespace Fixture;

// Has the JIT compile one enormous method, and times that.
sealed class Compilation : Scenario
{
    public override object Go()
    {
        var method = new DynamicMethod("Enormous", typeof(long), [typeof(long)]);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        for (int i = 0; i < 3000; i++)
        {
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Ldc_I8, 3L + i);
            code.Emit(OpCodes.Div);
            code.Emit(OpCodes.Add);
            code.Emit(OpCodes.Starg_S, (byte)0);
            code.Emit(OpCodes.Ldarg_0);
        }
        code.Emit(OpCodes.Ret);
        var clock = Stopwatch.StartNew();
        Work.Kept = ((Func<long, long>)method.CreateDelegate(typeof(Func<long, long>)))(1);
        return new { method = "Enormous", ms = clock.Elapsed.TotalMilliseconds, first_called = FirstCalled() };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string FirstCalled() => "Compilation.FirstCalled";
}
