/** @file Files, by absolute path. */

import { decode, encode } from "./bytes.js";
import { runningCall, ToolError } from "./host.js";

/** WASI's names for common failures, and Node's, which the test host meets. */
const CAUSES = [
  ["no-entry", "ENOENT", "there is no such file or folder"],
  ["is-directory", "bad-descriptor", "EISDIR", "it is a folder"],
  ["not-directory", "ENOTDIR", "a part of the path is not a folder"],
  ["exist", "EEXIST", "it exists already"],
];

/** The files in the folders of `needs.read` and `needs.write`. Paths are absolute. */
export const files = {
  /** @param {string} path */
  readText(path) {
    const bytes = files.readBytes(path);
    try {
      return decode(bytes);
    } catch {
      throw new ToolError(`${path} is not UTF-8 text`);
    }
  },

  /** @param {string} path */
  readBytes: (path) => access(path, "read", (disk, at) => disk.read(at)),

  /**
   * The entries of a folder, by name.
   * @param {string} path
   */
  list: (path) =>
    access(path, "list", (disk, at) => disk.list(at)).sort((a, b) => (a.name < b.name ? -1 : 1)),

  /**
   * Creates or replaces a file.
   * @param {string} path
   * @param {string | Uint8Array} data
   */
  write(path, data) {
    const bytes = data instanceof Uint8Array ? data : encode(data);
    access(path, "write", (disk, at) => disk.write(at, bytes));
  },

  /** @param {string} path */
  createFolder: (path) => access(path, "create", (disk, at) => disk.createFolder(at)),

  /**
   * Deletes a file.
   * @param {string} path
   */
  delete: (path) => access(path, "delete", (disk, at) => disk.remove(at)),
};

/**
 * Asks the host first, so that it can tell the operator how to grant what it denied.
 * @template T
 * @param {string} given
 * @param {"read" | "list" | "write" | "create" | "delete"} verb
 * @param {(disk: import("./host.js").Host["filesystem"], path: string) => T} action
 */
function access(given, verb, action) {
  const { context, filesystem } = runningCall().host;
  const path = normalize(given);
  if (!context.mayAccess(path, verb !== "read" && verb !== "list")) {
    throw new ToolError(`access to ${path} is denied`);
  }
  try {
    return action(filesystem, path);
  } catch (error) {
    const { payload, code = payload } = /** @type {{ payload?: string, code?: string }} */ (error);
    if (code === undefined) throw error;
    const cause = CAUSES.find((names) => names.includes(code))?.at(-1) ?? code;
    throw new ToolError(`cannot ${verb} ${path}: ${cause}`);
  }
}

/**
 * Removes `.`, `..` and `//`, which WASI does not see through.
 * @param {string} path
 */
function normalize(path) {
  if (!path.startsWith("/")) {
    throw new ToolError(`${path} is not an absolute path; start it with /`);
  }
  const parts = [];
  for (const part of path.split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}
