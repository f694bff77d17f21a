import { plugin, tool } from "../sdk/index.js";
import { TestHost } from "../sdk/testing.js";

/** Calls a plugin whose only tool is `run`. */
export function callable(run, { script, ...definition } = {}) {
  const only = tool({ name: "only", description: "", ...definition }, run);
  const host = new TestHost(plugin({ tools: [only] }), script);
  return (input) => host.call("only", input);
}
