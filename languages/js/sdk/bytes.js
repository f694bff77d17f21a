/** @file Text as UTF-8, and bytes that arrive in pieces. */

// Without `globalThis`, jco would bundle its own large and slow versions.
const encoder = new globalThis.TextEncoder();
const decoder = new globalThis.TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** @param {string} text */
export function encode(text) {
  if (typeof text === "string") return encoder.encode(text);
  throw new TypeError(`expected a string, not a value of the type ${typeof text}`);
}

/** @param {Uint8Array} bytes */
export function decode(bytes) {
  return decoder.decode(bytes);
}

/** @param {Uint8Array[]} chunks */
export function concat(chunks) {
  const whole = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
