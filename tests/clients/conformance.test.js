// The official conformance suite against `/mcp/KEY`, with each kind of source behind it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runSuite } from "./support/conformance.js";
import { startPegboard } from "./support/pegboard.js";
import { local, serverEntry } from "./support/processes.js";

const [NEW, OLD] = ["2026-07-28", "2025-11-25"];
const SCORED = { [NEW]: 37, [OLD]: 30 };

const server = (transport, eras) => async (t) => {
  const args = [local("servers/conformant/main.js"), transport, eras];
  const fixture = await serverEntry(t, transport, { command: process.execPath, args });
  return { servers: { fixture } };
};
const plugin = () => ({ plugins: { fixture: { source: process.env.CONFORMANT_PLUGIN } } });

// The revision, the source, how many scenarios pass, and the file that explains the others.
const cases = [
  [NEW, "a child process", server("stdio", "both"), 37],
  [OLD, "a child process", server("stdio", "both"), 30],
  [NEW, "an HTTP server", server("http", "both"), 37],
  [OLD, "an HTTP server", server("http", "both"), 30],
  [OLD, "a child process of the new era", server("stdio", "new"), 30],
  [OLD, "an HTTP server of the new era", server("http", "new"), 30],
  [NEW, "a child process of the old era", server("stdio", "old"), 33, "old-server"],
  [NEW, "an HTTP server of the old era", server("http", "old"), 33, "old-server"],
  [NEW, "a plugin", plugin, 29, `plugin-${NEW}`],
  [OLD, "a plugin", plugin, 26, `plugin-${OLD}`],
];

for (const [revision, name, source, passing, excuses] of cases) {
  const title = `${passing} of ${SCORED[revision]} for ${revision} with ${name}`;
  test(title, { timeout: 180_000 }, async (t) => {
    const board = await startPegboard(t, { auth: "none", ...(await source(t)) });
    const { url, sources } = await board.status();
    const { state, error } = sources.find(({ key }) => key === "fixture");
    assert.equal(state, "ready", error);

    const expected = excuses && `expected-failures/${excuses}.yaml`;
    const { report, ...outcome } = await runSuite(t, `${url}/fixture`, revision, expected);

    assert.deepEqual(outcome, { scored: SCORED[revision], passed: passing, code: 0 }, report);
  });
}
