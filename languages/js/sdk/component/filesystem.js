/** @file Whole files through WASI, which knows only paths within the folders that it hands out. */

import { getDirectories } from "wasi:filesystem/preopens@0.2.0";
import { concat } from "../bytes.js";

/** @import { Access, Descriptor, OpenFlags } from "wasi:filesystem/preopens@0.2.0" */

const READ_SIZE = 1n << 16n;

/** @type {{ folder: Descriptor, prefix: string }[] | undefined} */
let granted;

/**
 * @param {string} path
 * @returns {Uint8Array}
 */
export function read(path) {
  using file = open(path, {}, { read: true });
  const chunks = [];
  for (let offset = 0n; ; ) {
    const [chunk, ended] = file.read(READ_SIZE, offset);
    chunks.push(chunk);
    if (ended) return concat(chunks);
    offset += BigInt(chunk.length);
  }
}

/**
 * @param {string} path
 * @param {Uint8Array} bytes
 */
export function write(path, bytes) {
  using file = open(path, { create: true, truncate: true }, { write: true });
  for (let offset = 0; offset < bytes.length; ) {
    offset += Number(file.write(bytes.subarray(offset), BigInt(offset)));
  }
}

/** @param {string} path */
export function list(path) {
  using folder = open(path, { directory: true }, { read: true });
  using stream = folder.readDirectory();
  const entries = [];
  for (let it = stream.readDirectoryEntry(); it; it = stream.readDirectoryEntry()) {
    entries.push({ name: it.name, isFolder: it.type === "directory" });
  }
  return entries;
}

/** @param {string} path */
export function createFolder(path) {
  const { folder, rest } = locate(path);
  folder.createDirectoryAt(rest);
}

/** @param {string} path */
export function remove(path) {
  const { folder, rest } = locate(path);
  folder.unlinkFileAt(rest);
}

/**
 * @param {string} path
 * @param {OpenFlags} flags
 * @param {Access} access
 */
function open(path, flags, access) {
  const { folder, rest } = locate(path);
  return folder.openAt({ symlinkFollow: true }, rest, flags, access);
}

/**
 * The innermost folder counts, because it may be writable within one that is not.
 * @param {string} path
 */
function locate(path) {
  granted ??= getDirectories()
    .map(([folder, name]) => ({ folder, prefix: name.replace(/\/?$/, "/") }))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  const found = granted.find(({ prefix }) => `${path}/`.startsWith(prefix));
  if (!found) throw new Error(`${path} is in none of the plugin's folders`);
  return { folder: found.folder, rest: path.slice(found.prefix.length) || "." };
}
