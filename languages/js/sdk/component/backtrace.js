/** @file Words an exception for the agent, in terms of the author's files. */

import { ToolError } from "../host.js";

const MAX_FRAMES = 30;
const MAX_CAUSES = 5;

/**
 * Where each line of the bundle came from: an index into `files`, and a line. The SDK's have none.
 * @typedef {{ files: string[], lines: ([number, number] | 0)[] }} Origins
 */

/**
 * @param {unknown} error
 * @param {() => Origins} origins
 * @returns {string}
 */
export function explain(error, origins, depth = 0) {
  if (error instanceof ToolError) return String(error.message);
  const { message, name, stack, cause } = Object(error);
  if (typeof message !== "string") return describe(error);
  const lines = [`${name ?? "Error"}: ${message}`, ...frames(String(stack), origins())];
  if (cause !== undefined && depth < MAX_CAUSES) {
    lines.push(`caused by ${explain(cause, origins, depth + 1)}`);
  }
  return lines.join("\n");
}

/**
 * @param {string} stack The engine's, with lines such as `async*outer/inner<@main.js:12:3`.
 * @param {Origins} origins
 */
function frames(stack, { files, lines }) {
  const found = [...stack.matchAll(/^(?:.*\*)?(.*)@(?:.*\/)?main\.js:(\d+):\d+$/gm)];
  const named = found.flatMap(([, path, line]) => {
    const origin = lines[Number(line) - 1];
    if (!origin) return [];
    // `<` marks a function without a name, and the bundler adds `$1` to a name that is taken.
    const name = path.endsWith("<") ? "" : path.replace(/^.*\/|\$\d+$/g, "");
    return `    at ${name || "<anonymous>"} (${files[origin[0]]}:${origin[1]})`;
  });
  return named.slice(0, MAX_FRAMES);
}

/** @param {unknown} thrown */
function describe(thrown) {
  try {
    return typeof thrown === "object" ? JSON.stringify(thrown) : String(thrown);
  } catch {
    return "the tool threw an object that has no message; throw an Error";
  }
}
