// Small services with one fault each, and some with none, for the doctor. usage: Patients NAME
//
// A patient prints `ready` once it is warm and its fault shows, and then works until it is ended.
using System.Reflection;
using Patients;

var start = Assembly.GetExecutingAssembly().GetTypes()
    .SelectMany(type => type.GetMethods())
    .Single(method => method.GetCustomAttribute<PatientAttribute>()?.Name == args[0]);
if (start.Invoke(null, null) is Task starting)
    await starting;
Thread.Sleep(1000);
Console.WriteLine("ready");
Thread.Sleep(TimeSpan.FromMinutes(10));
