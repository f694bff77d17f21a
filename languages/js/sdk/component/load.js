/** @file Runs the plugin's top level, which happens once, in the build. */

import { Plugin } from "../plugin.js";
import { explain } from "./backtrace.js";

let loading = true;

/** @param {() => import("./backtrace.js").Origins} origins */
export async function load(origins) {
  forbidWhileLoading(Math, "random");
  forbidWhileLoading(crypto, "getRandomValues");
  forbidWhileLoading(crypto, "randomUUID");
  const { exported, name, version } = await import("pegboard:project").catch((error) => {
    throw explain(error, origins);
  });
  loading = false;
  if (exported instanceof Plugin) return { plugin: exported, name, version };
  throw "the default export is no plugin; write `export default plugin({ tools })`";
}

/**
 * The build has no source of chance, and would trap without saying where it was needed.
 * @param {any} owner
 * @param {string} name
 */
function forbidWhileLoading(owner, name) {
  const original = owner[name].bind(owner);
  /** @param {unknown[]} given */
  owner[name] = (...given) => {
    if (!loading) return original(...given);
    throw new Error(`\`${name}\` would give every instance the same value; call it inside a tool`);
  };
}
