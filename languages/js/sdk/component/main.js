/** @file The component's exports. The build runs this file, and saves the state that it leaves. */

import * as cache from "pegboard:plugin/cache@0.1.0";
import * as calls from "pegboard:plugin/calls@0.1.0";
import * as config from "pegboard:plugin/config@0.1.0";
import * as context from "pegboard:plugin/context@0.1.0";
import * as questions from "pegboard:plugin/questions@0.1.0";
import { fill } from "pegboard:plugin/results@0.1.0";
import * as storage from "pegboard:plugin/storage@0.1.0";
import { encode } from "../bytes.js";
import { beginCall } from "../host.js";
import { explain } from "./backtrace.js";
import { fetchFromHost } from "./fetch.js";
import * as filesystem from "./filesystem.js";
import { load } from "./load.js";

/** Below this, a second call to the host costs more than it saves. */
const LONG_TEXT = 128;
const MAX_POSITION = 255;

const host = { cache, calls, config, context, questions, storage, filesystem };

/** @type {import("./backtrace.js").Origins | undefined} */
let origins;
// `bundle.config.js` puts the table in the place of this string.
const readOrigins = () => (origins ??= JSON.parse("PEGBOARD_ORIGINS"));

globalThis.fetch = fetchFromHost;
const { plugin, name, version } = await load(readOrigins);

export const tools = {
  describe() {
    const listings = [...plugin.tools.values()].map((tool) => tool.listing);
    return { name, version, tools: listings, needs: plugin.needs };
  },

  /**
   * @param {string} tool
   * @param {{ name: string, value: { tag: "text" | "json", val: string } }[]} members
   */
  call(tool, members) {
    beginCall(host);
    try {
      /** @type {Record<string, unknown>} */
      const given = {};
      // An index costs the engine much less than an iterator.
      for (let index = 0; index < members.length; index++) {
        const { name, value } = members[index];
        given[name] = value.tag === "text" ? value.val : JSON.parse(value.val);
      }
      const content = plugin.call(tool, given);
      return Array.isArray(content) ? lighten(content) : content.then(lighten, fail);
    } catch (error) {
      return fail(error);
    }
  },
};

/**
 * The bindings measure a string one character at a time, so a long one goes ahead as bytes.
 * @param {import("../content.js").Content[]} parts
 */
function lighten(parts) {
  for (let position = 0; position < parts.length && position <= MAX_POSITION; position++) {
    const part = parts[position];
    if (part.tag !== "image" && part.val.length > LONG_TEXT) {
      fill(position, encode(part.val));
      part.val = "";
    }
  }
  return parts;
}

/**
 * The bindings take a thrown string for the call's error, and trap on an `Error`.
 * @param {unknown} error
 * @returns {never}
 */
function fail(error) {
  throw explain(error, readOrigins);
}
