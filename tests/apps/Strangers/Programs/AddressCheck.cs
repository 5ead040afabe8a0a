using System.Text.RegularExpressions;

namespace Strangers;

/// <summary>Builds the same regular expression anew for each address.</summary>
static class AddressCheck
{
    const string Postcode = @"^(GIR ?0AA|[A-PR-UWYZ]([0-9]{1,2}|([A-HK-Y][0-9]([0-9ABEHMNPRV-Y])?)|[0-9][A-HJKPS-UW]) ?[0-9][ABD-HJLNP-UW-Z]{2})$";
    static readonly string[] Mailing = [.. Enumerable.Range(0, 150).Select(i => $" sw{i % 20} {i % 10}ab ")];

    public static void Run()
    {
        var app = Site.Create();
        app.MapGet("/mailings/{id}", (int id) => new { id, Deliverable = Mailing.Count(code => IsValidPostcode(code.Trim())) });
        app.Serve("/mailings/", visitors: 2, restMs: 5);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool IsValidPostcode(string code) => new Regex(Postcode, RegexOptions.IgnoreCase).IsMatch(code);
}
