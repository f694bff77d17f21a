/** @file The two places to keep data: durable storage, and a cache. */

import { decode, encode } from "./bytes.js";
import { toJson } from "./content.js";
import { withHost } from "./host.js";

// A scan's first page is short, for those that stop early, and each is longer than the last.
const FIRST_PAGE = 64;
const LONGEST_PAGE = 4096;

/**
 * The plugin's private, durable storage, which all of its callers share.
 *
 * A call's writes commit together when it succeeds, and vanish when it fails. Calls that use
 * storage take turns, so no update is lost. A `readOnly` tool reads a snapshot, and cannot write.
 */
export const storage = {
  /**
   * The value that `put` wrote, or `undefined`.
   * @param {string} key
   */
  get: (key) => fromJsonBytes(storage.getBytes(key)),

  /**
   * Writes a value as JSON.
   * @param {string} key
   * @param {unknown} value
   */
  put: (key, value) => storage.putBytes(key, encode(toJson(value))),

  /** @param {string} key */
  delete: (key) => withHost((host) => host.storage.delete(encode(key))),

  /**
   * The keys that start with `prefix` and follow `after`, in order and with their values.
   * @param {string} [prefix]
   * @param {string} [after]
   * @returns {Generator<[string, any]>}
   */
  *scan(prefix, after) {
    for (const [key, bytes] of storage.scanBytes(prefix, after)) yield [key, fromJsonBytes(bytes)];
  },

  /** @param {string} key */
  getBytes: (key) => withHost((host) => host.storage.get(encode(key))),

  /**
   * @param {string} key At most 1 KiB.
   * @param {Uint8Array} bytes At most 8 MiB.
   */
  putBytes: (key, bytes) => withHost((host) => host.storage.put(encode(key), bytes)),

  /**
   * @param {string} [prefix]
   * @param {string} [after]
   * @returns {Generator<[string, Uint8Array]>}
   */
  *scanBytes(prefix = "", after) {
    /** @type {Uint8Array | undefined} */
    let last = after === undefined ? undefined : encode(after);
    for (let limit = FIRST_PAGE; ; limit = Math.min(limit * 4, LONGEST_PAGE)) {
      const page = withHost((host) => host.storage.scan(encode(prefix), last, limit));
      if (page.length === 0) return;
      for (const [key, bytes] of page) yield [decode(key), bytes];
      last = page[page.length - 1][0];
    }
  },
};

/** Values that all of the plugin's callers share, and that may vanish at any time. */
export const cache = {
  /**
   * The value that `put` wrote, or `undefined`.
   * @param {string} key
   */
  get: (key) => fromJsonBytes(cache.getBytes(key)),

  /**
   * Keeps a value as JSON.
   * @param {string} key
   * @param {unknown} value
   * @param {number} milliseconds
   */
  put: (key, value, milliseconds) => cache.putBytes(key, encode(toJson(value)), milliseconds),

  /** @param {string} key */
  delete: (key) => withHost((host) => host.cache.delete(key)),

  /** @param {string} key */
  getBytes: (key) => withHost((host) => host.cache.get(key)),

  /**
   * @param {string} key
   * @param {Uint8Array} bytes
   * @param {number} milliseconds
   */
  putBytes(key, bytes, milliseconds) {
    if (!(milliseconds >= 0)) {
      throw new RangeError("a cached value needs a lifetime; give 0 or more milliseconds");
    }
    const lifetime = BigInt(Math.min(Math.ceil(milliseconds), Number.MAX_SAFE_INTEGER));
    withHost((host) => host.cache.put(key, bytes, lifetime));
  },
};

/**
 * @param {Uint8Array | undefined} bytes
 * @returns {any}
 */
function fromJsonBytes(bytes) {
  return bytes && JSON.parse(decode(bytes));
}
