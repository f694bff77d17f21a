// Runs the official conformance suite, and reads its verdicts.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { local, start, temporaryFolder } from "./processes.js";

const suite = local("node_modules/@modelcontextprotocol/conformance");

/**
 * Gives how many scenarios the revision scores, how many of them had neither a failure nor a
 * warning, the suite's exit code, and a report of what went wrong.
 */
export async function runSuite(t, url, revision, expectedFailures) {
  const results = temporaryFolder(t);
  const args = [join(suite, "dist/index.js"), "server", "--url", url, "--requirements", revision];
  args.push("--output-dir", results);
  if (expectedFailures) args.push("--expected-failures", local(expectedFailures));
  const { code, stdout, stderr } = await start(t, { command: process.execPath, args }).ended;

  const scored = parse(readFileSync(join(suite, `requirements/${revision}.yaml`), "utf8")).server;
  const faults = scored.map((scenario) => faultsOf(scenario, results));
  const passed = faults.filter((it) => it.length === 0).length;
  const verdict = stdout.match(/(Stale baseline|Unexpected failures).*/s)?.[0] ?? "";
  const report = [`${passed} of ${scored.length}`, ...faults.flat(), verdict, stderr].join("\n");
  return { scored: scored.length, passed, code, report };
}

function faultsOf(scenario, results) {
  const folder = readdirSync(results).find((it) => it.match(`^server-${scenario}-\\d{4}-`));
  if (!folder) return [`${scenario} did not run`];
  const checks = JSON.parse(readFileSync(join(results, folder, "checks.json")));
  if (checks.length === 0) return [`${scenario} checked nothing`];
  return checks
    .filter(({ status }) => status === "FAILURE" || status === "WARNING")
    .map(({ id, status, errorMessage }) => `${scenario}:${id} ${status} ${errorMessage}`);
}
