// The one script that the page's policy names. A file cannot import from itself, so this gives each of the page's
// modules an address, and starts the viewer.

/** @type {(id: string) => any} */
const read = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");

/** @type {Record<string, string>} */
const sources = read("modules");

/** @type {Map<string, string>} */
const addresses = new Map();

/** @type {(path: string) => string} */
function addressOf(path) {
  let address = addresses.get(path);
  if (!address) {
    const source = sources[path].replace(/^(import .*|\}) from "(.+)";$/gm, (_, names, relative) => {
      return `${names} from "${addressOf(new URL(relative, `file:///${path}`).pathname.slice(1))}";`;
    });
    address = URL.createObjectURL(new Blob([source, `//# sourceURL=${path}`], { type: "text/javascript" }));
    addresses.set(path, address);
  }
  return address;
}

const { showBundle } = await import(addressOf("viewer/app.js"));
showBundle(read("bundle"), document.body);

export {};
