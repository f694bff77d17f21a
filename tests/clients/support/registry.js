// Debian's docker-registry on loopback, and the programs that publishers use with one.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { start, temporaryFolder } from "./processes.js";

export const login = { user: "tester", password: "hunter2" };
const bcrypted = "$2b$04$BQTrcIlAMf5YFKIsbYDjNOdLk/k3MgJjefDRZrEugUlTQF6tQM2QC";

/** Gives its `host`, with the port, and `stop`. One that is `locked` wants `login`. */
export async function startRegistry(t, { locked = false } = {}) {
  const cwd = temporaryFolder(t);
  const config = {
    version: "0.1",
    http: { addr: "127.0.0.1:0" },
    storage: { inmemory: {} },
    auth: locked ? { htpasswd: { realm: "tests", path: "htpasswd" } } : undefined,
  };
  writeFileSync(join(cwd, "htpasswd"), `${login.user}:${bcrypted}\n`);
  writeFileSync(join(cwd, "config.yml"), JSON.stringify(config));
  const launch = { command: "docker-registry", args: ["serve", "config.yml"], cwd };
  const { child, ended } = start(t, { ...launch, env: { PATH: process.env.PATH } });
  const host = await new Promise((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      const listening = /listening on ([\d.:]+)/.exec(line);
      if (listening) resolve(listening[1]);
    });
    ended.then(({ stderr }) => reject(new Error(`docker-registry ended:\n${stderr}`)), reject);
  });
  return { host, stop: () => child.kill("SIGKILL") && ended };
}

/** A folder in which `oras` and `cosign` run, and which is their home. */
export class Publisher {
  #t;

  constructor(t) {
    this.#t = t;
    this.folder = temporaryFolder(t);
  }

  path(name) {
    return join(this.folder, name);
  }

  read(name) {
    return readFileSync(this.path(name));
  }

  /** Gives the path. */
  write(name, content) {
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  oras(...args) {
    return this.#run("oras", args);
  }

  /** Writes NAME.key and NAME.pub, and gives the path of the second. */
  async makeKey(name) {
    await this.#run("cosign", ["generate-key-pair", "--output-key-prefix", name]);
    return this.path(`${name}.pub`);
  }

  /** Runs `sign`, `sign-blob` or `attest` with a key, and with none of Sigstore's services. */
  cosign(verb, key, ...args) {
    const offline = ["--use-signing-config=false", "--tlog-upload=false"];
    return this.#run("cosign", [verb, "--yes", "--key", `${key}.key`, ...offline, ...args]);
  }

  async #run(command, args) {
    const env = { PATH: process.env.PATH, HOME: this.folder, COSIGN_PASSWORD: "" };
    const { ended } = start(this.#t, { command, args, env, cwd: this.folder });
    const { code, stdout, stderr } = await ended;
    assert.equal(code, 0, `${command} ${args.join(" ")}\n${stdout}${stderr}`);
    return stdout.trim();
  }
}
