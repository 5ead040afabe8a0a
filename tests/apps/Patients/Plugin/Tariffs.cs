namespace Tariffs;

public static class Calculator
{
    static double Zone(int distance) => distance < 50 ? 1 : distance < 500 ? 1.4 : 2.1;

    public static double Quote(int parcels)
    {
        double total = 0;
        for (int parcel = 0; parcel < parcels; parcel++)
            total += (parcel % 30 + 1) * Zone(parcel % 900);
        return total;
    }
}
