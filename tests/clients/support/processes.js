// Processes and folders that last as long as one test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** The absolute form of a path in tests/clients. */
export const local = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const cleanUps = new WeakMap();

/** Like `t.after`, but the latest runs first, so that a client closes before its host stops. */
export function defer(t, cleanUp) {
  if (!cleanUps.has(t)) {
    cleanUps.set(t, []);
    t.after(async () => {
      const errors = [];
      for (const steps = cleanUps.get(t); steps.length > 0; ) {
        try {
          await steps.pop()();
        } catch (error) {
          errors.push(error);
        }
      }
      if (errors.length > 0) throw errors[0];
    });
  }
  cleanUps.get(t).push(cleanUp);
}

export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "pegboard-"));
  defer(t, () => rmSync(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

/** Starts a program. `ended` gives its exit code and all that it printed. */
export function start(t, { command, args, env = {}, cwd }) {
  const child = spawn(command, args, { env, cwd, stdio: ["ignore", "pipe", "pipe"] });
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      printed[stream] += text;
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
  defer(t, () => child.kill("SIGKILL") && ended);
  return { child, ended };
}

/** The first URL that a program prints on a line of its own. */
export function printedUrl({ child, ended }) {
  return new Promise((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => /^http\S+$/.test(line) && resolve(line));
    ended.then(({ stderr }) => reject(new Error(`ended without a URL:\n${stderr}`)), reject);
  });
}

/** The `[servers.KEY]` entry for a program. One that serves HTTP is started, and prints its URL. */
export async function serverEntry(t, transport, launch) {
  return transport === "stdio" ? launch : { url: await printedUrl(start(t, launch)) };
}

/** Waits, for as long as the test may run, until `check` gives something. */
export async function until(t, check) {
  for (;;) {
    const found = await check();
    if (found) return found;
    await sleep(50, undefined, { signal: t.signal });
  }
}
