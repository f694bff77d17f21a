/** @file Runs a plugin in Node, with no build and no pegboard. */

import * as fs from "node:fs";
import { toJson } from "./content.js";
import { beginCall, endCall, ToolError } from "./host.js";
import { fetchThrough } from "./http.js";

/** @import { Host } from "./host.js" */
/** @import { Plugin } from "./plugin.js" */

/**
 * The world around the plugin. Grants and limits are not checked, and files are the real ones.
 * @typedef {object} Script
 * @property {object} [config] The settings.
 * @property {(request: Request) => Response | Promise<Response>} [fetch] Answers each request.
 * @property {Record<string, (input: any) => unknown>} [tools] Other tools, by `KEY__NAME`.
 * @property {(message: string) => object | undefined} [answer] The user; nothing declines.
 * @property {{ name: string, list: string, task?: string }} [caller]
 */

/** Calls take turns, because `fetch` and the host are global. */
let turn = Promise.resolve();

export class TestHost {
  /**
   * What tools have reported.
   * @type {{ done: number, total?: number, message?: string }[]}
   */
  progress = [];
  #plugin;
  #script;
  /** @type {Map<string, Uint8Array>} By key in hex, which sorts as the bytes do. */
  #stored = new Map();
  /** @type {Map<string, { value: Uint8Array, until: number }>} */
  #cached = new Map();

  /**
   * @param {Plugin} plugin
   * @param {Script} [script]
   */
  constructor(plugin, script = {}) {
    this.#plugin = plugin;
    this.#script = script;
  }

  /**
   * Calls a tool as an agent would. Gives its text, its parsed JSON, its image, or an array if
   * there are several parts. If the tool fails, this rejects and its writes to storage vanish.
   * @param {string} name
   * @param {object} [input]
   * @returns {Promise<any>}
   */
  call(name, input = {}) {
    const result = turn.then(async () => {
      const parts = await this.#run(name, toJson(input));
      const values = parts.map((part) => (part.tag === "json" ? JSON.parse(part.val) : part.val));
      return values.length > 1 ? values : values[0];
    });
    turn = result.catch(() => {});
    return result;
  }

  /**
   * @param {string} name
   * @param {string} input
   * @param {ReturnType<Host["questions"]["answer"]>} [reply]
   * @returns {Promise<import("./content.js").Content[]>}
   */
  async #run(name, input, reply) {
    const { type, listing } = this.#plugin.find(name);
    const given = type.read(JSON.parse(input), "");
    const draft = new Map(this.#stored);
    /** @type {{ message: string, state: string } | undefined} */
    let question;
    const realFetch = globalThis.fetch;
    globalThis.fetch = fetchThrough(async (url, request) => {
      const response = await scripted(this.#script.fetch, "fetch")(new Request(url, request));
      const body = new Uint8Array(await response.arrayBuffer());
      return { status: response.status, headers: [...response.headers], body };
    });
    beginCall({
      ...this.#services(),
      storage: memoryStorage(draft, listing.hints.readOnly),
      questions: {
        ask(message, _schema, state) {
          question = { message, state };
        },
        answer: () => reply,
      },
    });
    try {
      const content = await this.#plugin.call(name, given);
      if (!question) {
        this.#stored = draft;
        return content;
      }
    } catch (error) {
      if (!question) throw error;
    } finally {
      endCall();
      globalThis.fetch = realFetch;
    }
    const answer = scripted(this.#script.answer, "answer")(question.message);
    return this.#run(name, input, { state: question.state, content: answer && toJson(answer) });
  }

  /** @returns {Omit<Host, "storage" | "questions">} */
  #services() {
    const { config = {}, tools = {}, caller = { name: "test", list: "inbox" } } = this.#script;
    return {
      config: { get: () => toJson(config) },
      calls: {
        call(name, input) {
          const result = scripted(tools[name], `tools.${name}`)(JSON.parse(input)) ?? "";
          return typeof result === "string" ? result : toJson(result);
        },
      },
      cache: {
        get: (key) => {
          const entry = this.#cached.get(key);
          return entry && Date.now() < entry.until ? entry.value.slice() : undefined;
        },
        put: (key, value, lifetime) =>
          this.#cached.set(key, { value: value.slice(), until: Date.now() + Number(lifetime) }),
        delete: (key) => void this.#cached.delete(key),
      },
      context: {
        caller: () => ({ ...caller }),
        maySeeList: () => true,
        mayAccess: () => true,
        progress: (done, total, message) => this.progress.push({ done, total, message }),
      },
      filesystem: {
        read: (path) => new Uint8Array(fs.readFileSync(path)),
        write: fs.writeFileSync,
        list: (path) =>
          fs
            .readdirSync(path, { withFileTypes: true })
            .map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() })),
        createFolder: fs.mkdirSync,
        remove: fs.unlinkSync,
      },
    };
  }
}

/**
 * @param {Map<string, Uint8Array>} entries
 * @param {boolean} [readOnly]
 * @returns {Host["storage"]}
 */
function memoryStorage(entries, readOnly) {
  /** @param {Uint8Array} key */
  const hex = (key) => Buffer.from(key).toString("hex");
  const writable = () => {
    if (readOnly) throw new ToolError("a read-only tool cannot write to storage");
    return entries;
  };
  return {
    get: (key) => entries.get(hex(key))?.slice(),
    put: (key, value) => void writable().set(hex(key), Uint8Array.from(value)),
    delete: (key) => void writable().delete(hex(key)),
    scan: (prefix, after, limit) =>
      [...entries]
        .filter(([key]) => key.startsWith(hex(prefix)) && (!after || key > hex(after)))
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .slice(0, limit)
        .map(([key, value]) => [Buffer.from(key, "hex"), value.slice()]),
  };
}

/**
 * @template T
 * @param {T | undefined} part
 * @param {string} name
 */
function scripted(part, name) {
  if (part) return part;
  throw new Error(`the tool uses what the test has not scripted; give \`TestHost\` \`${name}\``);
}
