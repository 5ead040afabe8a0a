// Sound code, whose only fault is that it is compiled without optimization.
using Strangers;

namespace FreightQuotes;

readonly record struct Parcel(double Length, double Width, double Height, double Kilos, int Zone);

static class Program
{
    static readonly Parcel[] Parcels = [.. Enumerable.Range(0, 20_000).Select(i => new Parcel(10 + i % 90, 10 + i % 37, 5 + i % 23, 1 + i % 30, i % 8))];
    static readonly double[] ZoneRates = [1.0, 1.2, 1.5, 1.9, 2.4, 3.0, 3.7, 4.5];

    public static double Revenue { get; private set; }

    static void Main()
    {
        Stage.Repeat("quotes", 2, () => Revenue = Carriage() + Surcharges() + Insurance() + Customs());
        Stage.Serve();
    }

    static double Carriage()
    {
        double sum = 0;
        foreach (var parcel in Parcels)
            sum += Math.Max(parcel.Kilos, parcel.Length * parcel.Width * parcel.Height / 5000) * ZoneRates[parcel.Zone];
        return sum;
    }

    static double Surcharges()
    {
        double sum = 0;
        foreach (var parcel in Parcels)
            sum += (parcel.Length + 2 * (parcel.Width + parcel.Height) > 200 ? 12 : 0) + (parcel.Kilos > 25 ? 8 : 0);
        return sum;
    }

    static double Insurance()
    {
        double sum = 0;
        foreach (var parcel in Parcels)
            sum += Math.Clamp(parcel.Kilos * 0.4 + parcel.Length * 0.01, 1, 9) * ZoneRates[parcel.Zone];
        return sum;
    }

    static double Customs()
    {
        double sum = 0;
        foreach (var parcel in Parcels)
            sum += parcel.Zone > 2 ? 3.5 + parcel.Kilos * 0.19 + parcel.Width * parcel.Height * 0.001 : 0;
        return sum;
    }
}
