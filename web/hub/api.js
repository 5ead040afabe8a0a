// The hub's API, and who is signed in. docs/hub-api.md describes the fields.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined>} Query  what is empty is left out
 * @typedef {{name: string, role: string, version: string}} Session
 * @typedef {Record<"cpu_cores" | "alloc_bytes_per_second" | "gc_pause_percent", number | null>} Figures
 *
 * @typedef {object} ProfileParts
 * @property {number} id
 * @property {string} name
 * @property {number} bytes
 * @property {string} kind
 * @property {string} time
 * @property {number | null} duration_ms
 * @property {string | null} agent
 * @property {string | null} schedule
 * @property {string | null} uploaded_by
 * @property {string | null} service
 * @property {string | null} version
 * @property {Record<string, string>} labels
 * @property {number | null} previous
 * @property {string} verdict
 * @property {number} findings
 * @property {number} new_findings
 * @property {string | null} severity
 * @property {string | null} culprit
 * @typedef {ProfileParts & Figures} Profile
 */

// The cookie is hidden from scripts. This key in localStorage saves asking with none, which would count as a denial.
const HAS_COOKIE = "clrlens signed in";

export class Refusal extends Error {
  /**
   * @param {number} status  0 if the hub gave no answer
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
    this.mayPass = status === 0 || status === 408 || status === 429 || status >= 500;
  }
}

/** @type {Session | null} */
export let session = null;

export const isAdmin = () => session?.role === "admin";

/**
 * The event `session` tells the page.
 * @type {(next: Session | null, reason?: string) => void}
 */
function setSession(next, reason) {
  session = next;
  if (next) localStorage.setItem(HAS_COOKIE, "1");
  else localStorage.removeItem(HAS_COOKIE);
  dispatchEvent(new CustomEvent("session", { detail: reason }));
}

/** @type {(path: string, query?: Query) => string} */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => (value || value === 0 ? [[key, String(value)]] : []));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/**
 * It is relative, so that a proxy may serve the hub under a path.
 * @type {(route: string, query?: Query) => string}
 */
export const apiUrl = (route, query) => withQuery(`api/v1/${route}`, query);

/** @type {(method: string, route: string, body?: object, signal?: AbortSignal) => Promise<any>} */
export async function call(method, route, body, signal) {
  const payload = body instanceof Blob ? body : body && JSON.stringify(body);
  const response = await fetch(apiUrl(route), { method, headers: { "X-Clrlens": "1" }, body: payload, signal }).catch(
    () => Promise.reject(new Refusal(0, "the hub does not answer")),
  );
  const answer = await response.json().catch(() => null);
  if (response.status === 204 || (response.ok && answer)) return answer;
  if (response.status === 401 && session) setSession(null, "your session has ended; sign in again");
  if (response.ok) throw new Refusal(0, "the hub's answer was cut short");
  throw new Refusal(response.status, answer?.detail ?? `the hub answered with status ${response.status}`);
}

/** @type {(route: string, query?: Query) => Promise<any>} */
export const get = (route, query) => call("GET", withQuery(route, query));

/** @type {(token: string) => Promise<void>} */
export const signIn = async (token) => setSession(await call("POST", "session", { token }));

export async function signOut() {
  await call("DELETE", "session");
  setSession(null);
}

export async function resumeSession() {
  try {
    setSession(localStorage.getItem(HAS_COOKIE) ? await get("session") : null);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    setSession(null, error.status === 401 ? "" : error.message);
  }
}
