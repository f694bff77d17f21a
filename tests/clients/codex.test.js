// The real Codex CLI, at its pinned version, against a scripted Responses API.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { stringify } from "smol-toml";
import { answers, calls, responses, says, startModel } from "./support/openai.js";
import { local, temporaryFolder, until } from "./support/processes.js";
import {
  checkFirstAndResumedRun,
  HASH_OF_ABC,
  scriptedOpenAi,
  startWorker,
} from "./support/worker.js";

const KEY = "dummy-model-key";
const GATEWAY = "mcp__pegboard.";
const options = { timeout: 120_000 };
const noTelemetry = ["analytics.enabled=false", 'otel.metrics_exporter="none"'];
const addFile = "*** Begin Patch\n*** Add File: patched\n+text\n*** End Patch";

/** Codex offers tools one by one to a model that it does not know. */
async function setUp(t, replies, { model = "scripted", env, profile } = {}) {
  const api = await startModel(t, responses, replies);
  const home = temporaryFolder(t);
  // A run's key is in its environment alone, so this wrapper is how the tests learn it.
  const keyFile = join(temporaryFolder(t), "key");
  const wrapper = ["-c", 'printf %s "$PEGBOARD_KEY" >"$0" && exec "$@"', keyFile];
  const codex = [process.execPath, local("node_modules/@openai/codex/bin/codex.js")];
  const runtime = {
    kind: "codex",
    command: "/bin/sh",
    args: [...wrapper, ...codex, ...noTelemetry.flatMap((setting) => ["-c", setting])],
    base_url: `${api.url}/v1`,
    ...(model && { model }),
    env: { CODEX_HOME: home, ...(env ?? { CODEX_API_KEY: KEY }) },
  };
  const runKey = () => readFileSync(keyFile, "utf8");
  return { api, home, runKey, worker: await startWorker(t, runtime, { profile }) };
}

test("a first and a resumed run call tools, but not a denied one", options, async (t) => {
  const { api, worker } = await setUp(t, []);
  await checkFirstAndResumedRun(worker, api, scriptedOpenAi(api, GATEWAY));
  assert.deepEqual(new Set(api.requests.map(({ key }) => key)), new Set([KEY]));
});

test("a call waits for the operator's approval", options, async (t) => {
  const replies = [calls([`${GATEWAY}text__hash`, { text: "abc" }]), says("Done")];
  const { api, worker } = await setUp(t, replies, { profile: { auto_approve: [] } });
  const id = await worker.queue();
  const approval = await until(t, async () => (await worker.read("approvals"))[0]);
  await worker.board.run("approve", String(approval.id));
  assert.equal((await worker.ended(id)).result, "Done");
  assert.match(api.requests[1].results[0], HASH_OF_ABC);
});

test("the user's and the repository's MCP servers are not started", options, async (t) => {
  const { api, home, worker } = await setUp(t, [says("Done")]);
  const started = join(home, "started");
  const mcp_servers = { other: { command: "touch", args: [started], required: true } };
  const projects = { [worker.dir]: { trust_level: "trusted" } };
  writeFileSync(join(home, "config.toml"), stringify({ mcp_servers, projects }));
  execFileSync("git", ["init", "--quiet", worker.dir], { env: { PATH: process.env.PATH } });
  mkdirSync(join(worker.dir, ".codex"));
  writeFileSync(join(worker.dir, ".codex/config.toml"), stringify({ mcp_servers }));

  assert.equal((await worker.resume(await worker.work())).result, "Done");
  assert.ok(!existsSync(started));
  const offered = api.requests.flatMap(({ tools }) => tools).filter((it) => /^mcp__/.test(it));
  assert.deepEqual(new Set(offered.map((it) => it.split(".")[0])), new Set(["mcp__pegboard"]));
});

test("keys are in no command line", options, async (t) => {
  const { api, runKey, worker } = await setUp(t, []);
  let commandLines;
  api.replies = [
    () => {
      commandLines = execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" });
      return says("Done");
    },
  ];
  assert.equal((await worker.work()).result, "Done");
  assert.ok(commandLines.includes(`--cd ${worker.dir}`));
  for (const key of [KEY, runKey()]) assert.ok(!commandLines.includes(key));
});

test("its own tools work in the list's folder, and see no key", options, async (t) => {
  const replies = [calls(["exec_command", { cmd: "env >env.txt" }], ["apply_patch", addFile])];
  const { runKey, worker } = await setUp(t, [...replies, says("Done")], { model: null });
  const task = await worker.work();
  const log = await worker.board.run("task", "log", task.id);
  assert.ok(existsSync(join(worker.dir, "patched")), log);
  const env = readFileSync(join(worker.dir, "env.txt"), "utf8");
  assert.match(env, /PEGBOARD_TASK=/);
  for (const key of [KEY, runKey()]) assert.ok(!env.includes(key));
  assert.match(log, /env >env\.txt/);
});

test("allowed_tools turns its own tools off, also on resume", options, async (t) => {
  const script = "text(await tools.mcp__pegboard__text__hash({ text: 'abc' }))";
  const replies = () => [
    calls(["exec_command", { cmd: "touch touched" }], ["apply_patch", addFile], ["exec", script]),
    says("Done"),
  ];
  const { api, worker } = await setUp(t, [says("Nothing yet")], { model: null });
  const unlimited = await worker.work();
  worker.config.profiles.worker.allowed_tools = ["text__hash"];
  worker.board.configure(worker.config);
  const tools = () => worker.board.run("tools", "--profile", "worker");
  await until(t, async () => !(await tools()).includes("text__diff"));

  for (const run of [() => worker.work(), () => worker.resume(unlimited)]) {
    api.replies = replies();
    assert.equal((await run()).result, "Done");
    assert.match(api.requests.at(-1).results.at(-1), HASH_OF_ABC);
    for (const file of ["touched", "patched"]) assert.ok(!existsSync(join(worker.dir, file)), file);
  }
});

test("the user's stored login never goes to a base_url", options, async (t) => {
  const refusal = answers(401, { error: { message: "Who are you?" } });
  const { api, home, worker } = await setUp(t, [refusal], { env: {} });
  writeFileSync(join(home, "auth.json"), JSON.stringify({ OPENAI_API_KEY: "dummy-login" }));
  const task = await worker.work();
  assert.equal(task.status, "failed");
  assert.match(task.failureReason, /set `env.CODEX_API_KEY`/);
  assert.deepEqual(new Set(api.requests.map(({ key }) => key)), new Set([undefined]));
});

test("config check refuses what Codex cannot enforce", options, async (t) => {
  const { worker } = await setUp(t, []);
  const cases = [
    [{ allowed_tools: ["text__*", "Read"] }, /`Read` in `allowed_tools`/],
    [{ auto_deny: ["Bash(rm:*)"] }, /`Bash\(rm:\*\)` in `auto_deny`/],
    [{ auto_deny: ["*"] }, /`\*` in `auto_deny`/],
    [{ auto_approve: ["Bash(cargo test:*)"] }, /`Bash\(cargo test:\*\)` in `auto_approve`/],
    [{ otherwise: "ask" }, /`otherwise`/],
    [{ otherwise: "deny" }, /`otherwise`/],
    [{ allowed_tools: ["*"], auto_deny: ["Read"] }, /`Read` in `auto_deny`/],
    [{ otherwise: "deny", auto_approve: ["*"] }],
    [{ otherwise: "allow", auto_deny: ["text__*"] }],
    [{ allowed_tools: [], otherwise: "deny", auto_deny: ["Bash"] }],
  ];
  for (const [rules, refusal] of cases) {
    const profiles = { worker: { runtime: "model", ...rules } };
    worker.board.configure({ ...worker.config, profiles });
    const { code, stdout, stderr } = await worker.board.attempt("config", "check");
    assert.equal(code !== 0, Boolean(refusal), JSON.stringify(rules) + stdout + stderr);
    if (!refusal) continue;
    assert.match(stdout + stderr, refusal);
    assert.match(stdout + stderr, /use a claude-code runtime/);
  }
});
