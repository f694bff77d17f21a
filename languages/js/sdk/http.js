/** @file The standard `fetch`, over a function that sends one request. */

import { ToolError } from "./host.js";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const BODILESS = [204, 205, 304];
/** Any other header may hold a secret. */
const HARMLESS = ["accept", "accept-language", "content-type", "user-agent"];

/**
 * @typedef {[name: string, value: string][]} HeaderList
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 * @typedef {{ method: string, headers: HeaderList, body?: Bytes, signal?: AbortSignal }} Outgoing
 * @typedef {{ status: number, headers: HeaderList, body: Bytes }} Incoming
 */

/**
 * Makes a `fetch` that follows redirects as a browser does.
 * @param {(url: URL, request: Outgoing) => Promise<Incoming>} send
 * @returns {typeof fetch}
 */
export function fetchThrough(send) {
  return async (input, init) => {
    const given = input instanceof Request ? input : undefined;
    let url = parseUrl(given?.url ?? String(input));
    const request = new Request(given ?? url.href, init);
    const redirect = init?.redirect ?? given?.redirect;
    const signal = init?.signal ?? given?.signal;
    let { method } = request;
    let headers = [...request.headers];
    let body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      throwIfAborted(signal);
      const incoming = await send(url, { method, headers, body, signal });
      const { status } = incoming;
      const location = incoming.headers.find(([name]) => name === "location")?.[1];
      if (location === undefined || !REDIRECTS.includes(status) || redirect === "manual") {
        return toResponse(incoming, url, hops > 0);
      }
      if (redirect === "error") throw new ToolError(`${url} redirects, which this request forbids`);
      const next = parseUrl(location, url);
      if ((status === 303 && method !== "HEAD") || (status < 303 && method === "POST")) {
        [method, body] = ["GET", undefined];
        headers = headers.filter(([name]) => !name.startsWith("content-"));
      }
      if (next.origin !== url.origin) headers = headers.filter(([name]) => HARMLESS.includes(name));
      url = next;
    }
    throw new ToolError(`there are more than ${MAX_REDIRECTS} redirects`);
  };
}

/**
 * The engine's method of this name throws in a way that cannot be caught.
 * @param {AbortSignal} [signal]
 */
export function throwIfAborted(signal) {
  if (signal?.aborted) throw signal.reason;
}

/**
 * @param {string} text
 * @param {URL} [base]
 */
function parseUrl(text, base) {
  let url;
  try {
    url = base ? new URL(text, base.href) : new URL(text);
  } catch {
    throw new ToolError(`\`${text}\` is not a URL such as https://example.com/`);
  }
  if (url.protocol !== "http:" && url.protocol !== "https:") {
    throw new ToolError(`\`${url.protocol}\` URLs cannot be fetched; use http or https`);
  }
  if (url.username || url.password) {
    throw new ToolError("a URL cannot hold a login; send an Authorization header");
  }
  url.hash = "";
  return url;
}

/**
 * @param {Incoming} incoming
 * @param {URL} url
 * @param {boolean} redirected
 */
function toResponse({ status, headers, body }, url, redirected) {
  const response = new Response(BODILESS.includes(status) ? null : body, { status, headers });
  const history = { url: { value: url.href }, redirected: { value: redirected } };
  return Object.defineProperties(response, history);
}
