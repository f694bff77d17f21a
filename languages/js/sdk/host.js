/** @file The seam between the SDK and whatever runs the plugin: pegboard, or the test host. */

/// <reference path="./wit/imports.d.ts" />

/** A failure that the tool expects. The agent gets just the message, with no backtrace. */
export class ToolError extends Error {
  /** @override */
  name = "ToolError";
}

/**
 * The imports of `wit/plugin.wit`, and files by their absolute paths.
 * @typedef {object} Host
 * @property {typeof import("pegboard:plugin/cache@0.1.0")} cache
 * @property {typeof import("pegboard:plugin/calls@0.1.0")} calls
 * @property {typeof import("pegboard:plugin/config@0.1.0")} config
 * @property {typeof import("pegboard:plugin/context@0.1.0")} context
 * @property {typeof import("pegboard:plugin/questions@0.1.0")} questions
 * @property {typeof import("pegboard:plugin/storage@0.1.0")} storage
 * @property {typeof import("./component/filesystem.js")} filesystem
 */

/** @type {{ host: Host, questionsAsked: number } | undefined} */
let running;

/** @param {Host} host */
export function beginCall(host) {
  running = { host, questionsAsked: 0 };
}

export function endCall() {
  running = undefined;
}

export function runningCall() {
  if (running) return running;
  throw new Error(
    "no tool is running, so there is no host; do this inside a tool, and test it with `TestHost`",
  );
}

/**
 * Uses the host. An error that it returns is already worded for the agent.
 * @template T
 * @param {(host: Host) => T} action
 */
export function withHost(action) {
  try {
    return action(runningCall().host);
  } catch (error) {
    const payload = /** @type {{ payload?: unknown }} */ (error)?.payload;
    throw typeof payload === "string" ? new ToolError(payload) : error;
  }
}
