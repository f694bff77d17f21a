// A pegboard home for one test, and the official TypeScript clients that connect to it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import * as v1 from "@modelcontextprotocol/sdk/client/index.js";
import * as v1stdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as v1http from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as v1types from "@modelcontextprotocol/sdk/types.js";
import { stringify } from "smol-toml";
import { defer, start, temporaryFolder, until } from "./processes.js";

const command = process.env.PEGBOARD_EXECUTABLE;

/** The two major versions behind one set of names. */
const newSdk = {
  ...v2,
  ...v2stdio,
  elicit: "elicitation/create",
  sample: "sampling/createMessage",
  updated: "notifications/resources/updated",
  callTool: (client, params, options) => client.callTool(params, options),
};
export const sdks = {
  v1: {
    ...v1,
    ...v1stdio,
    ...v1http,
    name: "v1, initialize",
    elicit: v1types.ElicitRequestSchema,
    sample: v1types.CreateMessageRequestSchema,
    updated: v1types.ResourceUpdatedNotificationSchema,
    callTool: (client, params, options) => client.callTool(params, undefined, options),
  },
  v2: { ...newSdk, name: "v2, initialize" },
  modern: { ...newSdk, name: "v2, 2026-07-28", negotiation: { mode: "auto" } },
};

/** A client that is not yet connected. `call` is the same in both versions. */
export function newClient(t, sdk, options = {}) {
  const settings = { versionNegotiation: sdk.negotiation, ...options };
  const client = new sdk.Client({ name: "sdk-test", version: "1" }, settings);
  client.call = (name, args, options) => sdk.callTool(client, { name, arguments: args }, options);
  defer(t, () => client.close());
  return client;
}

/** The text of a tool's result, which must not be an error. */
export function textOf({ content, isError }) {
  const text = content.map((part) => part.text ?? "").join("\n");
  assert.ok(!isError, text);
  return text;
}

/**
 * Starts a host with this configuration, and waits until no source is starting. For one that
 * serves a whole file, `t` is `{ after }`.
 */
export async function startPegboard(t, config) {
  const board = new Pegboard(t);
  board.configure(config);
  defer(t, () => board.attempt("stop"));
  await board.run("tools");
  await until(t, async () => (await board.status()).sources.every((it) => it.state !== "starting"));
  return board;
}

class Pegboard {
  #t;
  /** Where its commands run, and so where its servers do. */
  #place;

  constructor(t) {
    this.#t = t;
    this.home = temporaryFolder(t);
    const cwd = temporaryFolder(t);
    this.#place = { cwd, env: { PATH: process.env.PATH, HOME: cwd } };
  }

  configure(config) {
    const toml = stringify({ listen: "127.0.0.1:0", ...config });
    writeFileSync(join(this.home, "pegboard.toml"), toml);
  }

  /** For a shell in which `pegboard` is this one, and the machine's build tools work. */
  get shell() {
    const isForTools = (name) =>
      /^(PATH|HOME|(CARGO|RUSTUP|PIP|NPM|NODE_EXTRA|SSL|PYENV)_.*|.*_PROXY)$/i.test(name);
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => isForTools(name)),
    );
    const PATH = `${dirname(command)}:${env.PATH}`;
    return { cwd: this.#place.cwd, env: { ...env, PATH, PEGBOARD_HOME: this.home } };
  }

  start(...args) {
    return start(this.#t, this.#launch(args));
  }

  /** Gives a command's exit code, stdout and stderr. */
  attempt(...args) {
    return this.start(...args).ended;
  }

  /** Gives the stdout of a command that must succeed. */
  async run(...args) {
    const { code, stdout, stderr } = await this.attempt(...args);
    assert.equal(code, 0, `pegboard ${args.join(" ")}\n${stdout}${stderr}`);
    return stdout.trim();
  }

  async status() {
    return JSON.parse(await this.run("status", "--json"));
  }

  /** A transport to the merged endpoint, or to one source under its own names. */
  async transport(sdk, kind, source, profile = "default") {
    if (kind === "stdio") {
      const only = source ? ["--server", source] : [];
      return new sdk.StdioClientTransport(this.#launch(["stdio", "--profile", profile, ...only]));
    }
    const { url } = await this.status();
    const key = readFileSync(join(this.home, "key"), "utf8").trim();
    const requestInit = { headers: { Authorization: `Bearer ${key}` } };
    const endpoint = new URL(source ? `${url}/${source}` : url);
    return new sdk.StreamableHTTPClientTransport(endpoint, { requestInit });
  }

  #launch(args) {
    return { command, args: ["--home", this.home, ...args], ...this.#place };
  }
}
