/** @file The call that is running: its settings, its caller, and the calls that it makes. */

import { toJson } from "./content.js";
import { runningCall, ToolError, withHost } from "./host.js";
import { readFields, schemaOf } from "./schema.js";

/** @import { Fields, Values } from "./schema.js" */

/**
 * Reads the `config` table of the plugin's entry in pegboard.toml, with secrets filled in.
 * @template {Fields} F
 * @param {F} settings The same as in `needs.config`.
 */
export function config(settings) {
  const table = JSON.parse(withHost((host) => host.config.get()));
  try {
    return readFields(settings, table, "config.");
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    throw new ToolError(`${error.message}; fix this plugin's entry in pegboard.toml`);
  }
}

/** Who is calling, the task list that it uses by default, and the task that it has claimed. */
export function caller() {
  return withHost((host) => host.context.caller());
}

/**
 * Whether a task list exists and the caller may see it, and in a tool that is not `readOnly`,
 * change it.
 * @param {string} id
 */
export function maySeeList(id) {
  return withHost((host) => host.context.maySeeList(id));
}

/**
 * Tells a caller that asked for it how far the call is.
 * @param {number} done Must rise.
 * @param {number} [total]
 * @param {string} [message]
 */
export function progress(done, total, message) {
  withHost((host) => host.context.progress(done, total, message));
}

/**
 * Calls another tool, such as `tasks__list_tasks`, and reads its result as JSON.
 * @param {string} name One that `needs.tools` covers.
 * @param {object} [input]
 * @returns {any}
 */
export function callTool(name, input) {
  const text = callToolForText(name, input);
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${name} did not give JSON; use \`callToolForText\``);
  }
}

/**
 * As `callTool`, for a tool whose result is plain text.
 * @param {string} name
 * @param {object} [input]
 */
export function callToolForText(name, input = {}) {
  return withHost((host) => host.calls.call(name, toJson(input)));
}

/**
 * Asks the user for strings, numbers and booleans, under `needs.questions`.
 *
 * It throws to end the call, whose writes to storage are dropped. The tool then runs again from its
 * start, and this returns the answer. So ask before doing anything else that has an effect, and ask
 * the same questions in the same order each time.
 * @template {Fields} F
 * @param {string} message
 * @param {F} fields
 * @returns {Values<F> | undefined} Nothing if the user declined.
 */
export function ask(message, fields) {
  const call = runningCall();
  const reply = call.host.questions.answer();
  const answers = reply ? [...JSON.parse(reply.state), JSON.parse(reply.content ?? "null")] : [];
  const answer = answers[call.questionsAsked++];
  if (answer === null) return undefined;
  if (answer !== undefined) return readFields(fields, answer, "answer.");
  call.host.questions.ask(message, toJson(schemaOf(fields)), toJson(answers));
  throw new ToolError("waiting for the user's answer");
}
