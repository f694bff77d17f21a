/** @file What an editor infers. `tsc` checks this file; nothing runs it. */

import { array, ask, choice, config, integer, object, plugin, string, tool } from "../sdk/index.js";

const input = {
  name: string(),
  counts: array(integer()),
  mode: choice(["sum", "max"]).default("sum"),
  point: object({ x: integer() }).optional(),
};

const typed = tool({ name: "typed", description: "", input }, (given) => {
  /** @type {{ name: string, counts: number[], mode: "sum" | "max", point?: { x: number } }} */
  const { name, mode, point } = given;
  // @ts-expect-error: a string is not a number
  Math.abs(given.name);
  // @ts-expect-error: it may be left out
  given.point.x;
  // @ts-expect-error: there is no such argument
  given.other;
  // @ts-expect-error: a setting has its declared type
  Math.abs(config({ url: string() }).url);
  // @ts-expect-error: the user may decline
  ask("Name?", { name: string() }).name;
  return [name, mode, point];
});

// @ts-expect-error: the default is not a choice
choice(["sum", "max"]).default("mean");

plugin({ tools: [typed, tool({ name: "bare", description: "" }, () => {})] });
