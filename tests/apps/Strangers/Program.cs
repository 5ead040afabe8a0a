// Small services with one fault each, and healthy ones, written without knowledge of the doctor's rules.
// usage: Strangers PROGRAM. Each prints "ready" once it is warm, and ends by itself after three minutes.
// tests/e2e/test_doctor_strangers.py has each one's fault, and the surroundings that it needs.
using Strangers;

var programs = new Dictionary<string, Action>
{
    ["address-check"] = AddressCheck.Run,
    ["attachments"] = Attachments.Run,
    ["bank-import"] = BankImport.Run,
    ["catalog"] = Catalog.Run,
    ["checkout"] = Checkout.Run,
    ["customer-merge"] = CustomerMerge.Run,
    ["fraud-scores"] = FraudScores.Run,
    ["invoices"] = Invoices.Run,
    ["log-shipper"] = LogShipper.Run,
    ["log-shipper-in-bursts"] = LogShipper.RunInBursts,
    ["mail-queue"] = MailQueue.Run,
    ["map-tiles"] = MapTiles.Run,
    ["meter-rollup"] = MeterRollup.Run,
    ["newsletter"] = Newsletter.Run,
    ["order-history"] = Orders.RunHistory,
    ["order-list"] = Orders.RunList,
    ["order-status"] = Orders.RunStatus,
    ["packet-gateway"] = PacketGateway.Run,
    ["price-feed"] = PriceFeed.Run,
    ["scanner"] = Scanner.Run,
    ["schema-export"] = Orders.ExportSchema,
    ["sessions"] = Sessions.Run,
    ["shipping"] = Shipping.Run,
    ["store-finder"] = StoreFinder.RunQuiet,
    ["store-finder-at-peak"] = StoreFinder.RunAtPeak,
    ["warehouse"] = Warehouse.Run,
    ["visitors"] = () => Visitors.RunAsync(args[1], int.Parse(args[2]), int.Parse(args[3])).Wait(),
};
if (args.Length == 0 || !programs.TryGetValue(args[0], out var run))
{
    Console.Error.WriteLine($"usage: Strangers {string.Join('|', programs.Keys)}");
    return 2;
}
run();
return 0;
