/** @file A `fetch` that sends through `wasi:http`. */

import { handle } from "wasi:http/outgoing-handler@0.2.10";
import { Fields, OutgoingBody, OutgoingRequest } from "wasi:http/types@0.2.10";
import { concat } from "../bytes.js";
import { runningCall, ToolError } from "../host.js";
import { fetchThrough, throwIfAborted } from "../http.js";

/** @import { ErrorCode, IncomingResponse, Pollable } from "wasi:http/types@0.2.10" */
/** @import { Incoming, Outgoing } from "../http.js" */

const MAX_BODY = 32 << 20;
const READ_SIZE = 1n << 20n;
/** The most that `blocking-write-and-flush` takes. */
const WRITE_SIZE = 4096;
/** The host refuses more than 16, so the rest wait here. */
const MAX_OPEN = 12;
const POLL_MILLISECONDS = 2;

let open = 0;
/** @type {((value?: unknown) => void)[]} */
const waiting = [];

export const fetchFromHost = fetchThrough(async (url, request) => {
  // The build runs a module's top level, where a request would trap.
  runningCall();
  if (open < MAX_OPEN) open++;
  else await new Promise((resume) => waiting.push(resume));
  try {
    return await exchange(url, request);
  } catch (error) {
    const code = /** @type {{ payload?: ErrorCode }} */ (error)?.payload;
    throw code ? failure(url, code) : error;
  } finally {
    const next = waiting.shift();
    if (next) next();
    else open--;
  }
});

/**
 * @param {URL} url
 * @param {Outgoing} request
 * @returns {Promise<Incoming>}
 */
async function exchange(url, request) {
  using pending = start(url, request);
  await until(pending.subscribe(), request.signal);
  const outcome = pending.get().val;
  if (outcome.tag === "err") throw failure(url, outcome.val);
  using response = outcome.val;
  using fields = response.headers();
  return {
    status: response.status(),
    headers: fields.entries().map(([name, value]) => [name, fromLatin1(value)]),
    body: await readBody(response, url, request.signal),
  };
}

/**
 * @param {URL} url
 * @param {Outgoing} outgoing
 */
function start(url, { method, headers, body }) {
  const given = headers.filter(([name]) => name !== "content-length");
  if (body?.length || ["POST", "PUT", "PATCH"].includes(method)) {
    given.push(["content-length", String(body?.length ?? 0)]);
  }
  const request = new OutgoingRequest(
    Fields.fromList(given.map(([name, value]) => [name, toLatin1(value)])),
  );
  request.setMethod({ tag: "other", val: method });
  request.setScheme({ tag: url.protocol === "https:" ? "HTTPS" : "HTTP" });
  request.setAuthority(url.host);
  request.setPathWithQuery(url.pathname + url.search);
  if (!body?.length) return handle(request, undefined);
  const sink = request.body();
  try {
    const pending = handle(request, undefined);
    writeBody(sink, body);
    return pending;
  } finally {
    finish(sink);
  }
}

/**
 * @param {OutgoingBody} sink
 * @param {Uint8Array} body
 */
function writeBody(sink, body) {
  using stream = sink.write();
  try {
    for (let offset = 0; offset < body.length; offset += WRITE_SIZE) {
      stream.blockingWriteAndFlush(body.subarray(offset, offset + WRITE_SIZE));
    }
  } catch (error) {
    // If sending breaks off, the response says why.
    /** @type {any} */ (error).payload?.val?.[Symbol.dispose]();
  }
}

/** @param {OutgoingBody} sink */
function finish(sink) {
  try {
    OutgoingBody.finish(sink, undefined);
  } catch {
    // The body is short only after a failure, which is reported instead.
  }
}

/**
 * @param {IncomingResponse} response
 * @param {URL} url
 * @param {AbortSignal} [signal]
 */
async function readBody(response, url, signal) {
  using body = response.consume();
  using stream = body.stream();
  const chunks = [];
  for (let size = 0; size <= MAX_BODY; ) {
    await until(stream.subscribe(), signal);
    try {
      const chunk = stream.read(READ_SIZE);
      chunks.push(chunk);
      size += chunk.length;
    } catch (error) {
      const { payload } = /** @type {any} */ (error);
      if (!payload) throw error;
      if (payload.tag === "closed") return concat(chunks);
      using cause = payload.val;
      throw new ToolError(`the response from ${url} broke off: ${cause.toDebugString()}`);
    }
  }
  throw new ToolError(`the response from ${url} is larger than ${MAX_BODY >> 20} MiB`);
}

/**
 * Blocking stops the engine's timers, so a request that a timer may abort polls instead.
 * @param {Pollable} pollable
 * @param {AbortSignal} [signal]
 */
async function until(pollable, signal) {
  using event = pollable;
  // Requests that were made together get to start before the first blocks.
  await undefined;
  while (signal && !event.ready()) {
    await new Promise((resume) => globalThis.setTimeout(resume, POLL_MILLISECONDS));
    throwIfAborted(signal);
  }
  event.block();
}

/**
 * @param {URL} url
 * @param {ErrorCode} code
 */
function failure(url, { tag, val }) {
  if (tag === "HTTP-request-denied") return new ToolError(`the request to ${url} is denied`);
  if (tag === "forbidden") {
    return new ToolError("headers such as Host and Connection are the host's to set");
  }
  const cause = typeof val === "string" ? val : tag.replaceAll("-", " ");
  return new ToolError(`the request to ${url} failed: ${cause}`);
}

/** @param {string} text */
const toLatin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));

/** @param {Uint8Array} bytes */
const fromLatin1 = (bytes) => String.fromCharCode(...bytes);
