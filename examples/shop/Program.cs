using System.Net;
using Shop;

var builder = WebApplication.CreateSlimBuilder(
    new WebApplicationOptions { Args = args, ContentRootPath = AppContext.BaseDirectory });
builder.Logging.SetMinimumLevel(LogLevel.Warning);
builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, port: 0));

int load = builder.Configuration.GetValue("load", 8);
int idleThreads = builder.Configuration.GetValue("idle-threads", 0);
double lifetimeSeconds = builder.Configuration.GetValue("lifetime", 0.0);

var app = builder.Build();
var catalog = new Catalog();
var checkout = new Checkout(catalog, new Inventory());

app.MapGet("/search", (string q) => catalog.Search(q));
app.MapGet("/products/{id}", (int id) => RecentlyViewed.Remember(catalog.Products[id]));
app.MapPost("/orders", (Order order) => checkout.PlaceOrder(order));
app.MapGet("/export", () => PriceList.Export(catalog));

await app.StartAsync();
var address = new Uri(app.Urls.Single());
var stopping = app.Lifetime.ApplicationStopping;

for (int i = 0; i < idleThreads; i++)
    new Thread(() => Thread.Sleep(Timeout.Infinite)) { Name = $"idle {i}", IsBackground = true }.Start();

var background = Enumerable.Range(0, load)
    .Select(seed => new Shopper(address, catalog, seed).BrowseAsync(stopping))
    .Append(Housekeeping.RunAsync(stopping))
    .ToList();

Console.WriteLine($"listening on {address}");
if (lifetimeSeconds > 0)
    _ = Task.Delay(TimeSpan.FromSeconds(lifetimeSeconds)).ContinueWith(_ => app.Lifetime.StopApplication());

await app.WaitForShutdownAsync();
await Task.WhenAll(background).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
