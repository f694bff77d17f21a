/** @file Tools, and the plugin that offers them. */

import { toContent } from "./content.js";
import { ToolError } from "./host.js";
import { object, readFields, schemaOf } from "./schema.js";

/** @import { Fields, Values } from "./schema.js" */

/**
 * @template {Fields} F
 * @typedef {object} Definition
 * @property {string} name Agents see it as `KEY__NAME`.
 * @property {string} description Tells a model what the tool does and when to use it.
 * @property {F} [input] The arguments, such as `{ name: string("Who to greet") }`.
 * @property {string} [title] A name for people.
 * @property {boolean} [readOnly] It changes nothing, and so reads storage without waiting.
 * @property {boolean} [destructive] It may delete or overwrite.
 * @property {boolean} [idempotent] Repeating a call has no further effect.
 * @property {boolean} [openWorld] It reaches things outside the host, such as the web.
 */

/**
 * A plugin gets what it needs and the operator grants. Storage and the cache need no asking.
 * @typedef {object} Needs
 * @property {string[]} [hosts] Such as `api.example`; `{url}` is the host in the setting `url`.
 * @property {string[]} [read] Folders; `/` stands for whichever the operator grants.
 * @property {string[]} [write] Folders to read and change.
 * @property {string[]} [tools] Names or patterns, such as `tasks__list_*`.
 * @property {{ host: string, header: string, help: string }[]} [credentials] Headers that the host
 *   adds to requests, unseen by the plugin. `help` tells the operator where to get the value.
 * @property {Fields} [config] The plugin loads only if its settings fit these.
 * @property {boolean} [questions] For `ask`.
 */

/**
 * Makes a tool of a function, which may be async. A string that it returns is text, nothing is an
 * empty result, an `image` is that picture, and anything else is JSON.
 * @template {Fields} [F={}]
 * @param {Definition<F>} definition
 * @param {(input: Values<F>) => unknown} run
 */
export function tool(definition, run) {
  const { name, title, description, input, readOnly, destructive, idempotent, openWorld, ...rest } =
    definition;
  if (typeof name !== "string" || typeof description !== "string" || typeof run !== "function") {
    throw new TypeError("a tool is incomplete; write `tool({ name, description }, () => …)`");
  }
  refuseUnknown(
    rest,
    `the tool \`${name}\``,
    "title, input, readOnly, destructive, idempotent or openWorld",
  );
  const fields = input ?? /** @type {F} */ ({});
  const type = object(fields);
  const hints = { readOnly, destructive, idempotent, openWorld };
  return {
    listing: { name, title, description, inputSchema: JSON.stringify(type.schema), hints },
    type,
    /** @param {Record<string, unknown>} given */
    run: (given) => run(readFields(fields, given, "")),
  };
}

/** @typedef {ReturnType<typeof tool<any>>} Tool */

/**
 * Makes the plugin, which is the default export of the file that package.json names as `main`.
 * @param {{ tools: Tool[], needs?: Needs }} parts
 */
export function plugin({ tools, needs = {}, ...rest }) {
  refuseUnknown(rest, "the plugin", "tools or needs");
  return new Plugin(tools, needs);
}

export class Plugin {
  /**
   * @param {Tool[]} tools
   * @param {Needs} needs
   */
  constructor(tools, needs) {
    if (!Array.isArray(tools) || !tools.every((it) => it?.listing)) {
      throw new TypeError("`tools` is not a list of tools; make each with `tool(…)`");
    }
    /** @type {Map<string, Tool>} */
    this.tools = new Map();
    for (const each of tools) {
      const { name } = each.listing;
      if (this.tools.has(name)) throw new TypeError(`two tools are named \`${name}\`; rename one`);
      this.tools.set(name, each);
    }
    this.needs = listNeeds(needs);
  }

  /** @param {string} name */
  find(name) {
    const found = this.tools.get(name);
    if (found) return found;
    throw new ToolError(`this plugin has no tool \`${name}\``);
  }

  /**
   * Gives a promise only if the tool does, because promises are slow in the engine.
   * @param {string} name
   * @param {Record<string, unknown>} given
   */
  call(name, given) {
    const returned = /** @type {any} */ (this.find(name).run(given));
    if (typeof returned?.then !== "function") return toContent(returned);
    return Promise.resolve(returned).then(toContent);
  }
}

/** @param {Needs} needs */
function listNeeds({ hosts, read, write, tools, credentials, config, questions, ...rest }) {
  refuseUnknown(rest, "`needs`", "hosts, read, write, tools, credentials, config or questions");
  const wanted = {
    hosts,
    read,
    write,
    tools,
    credential: credentials,
    config: config && schemaOf(config),
    questions,
  };
  return Object.entries(wanted).flatMap(([capability, details]) =>
    [details || []].flat().map((detail) => ({ capability, detail: JSON.stringify(detail) })),
  );
}

/**
 * @param {object} rest
 * @param {string} owner
 * @param {string} known
 */
function refuseUnknown(rest, owner, known) {
  const [name] = Object.keys(rest);
  if (name) throw new TypeError(`${owner} has an unknown option \`${name}\`; use ${known}`);
}
