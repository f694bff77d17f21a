// The real Claude Code, at its pinned version, against a scripted Messages API.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { calls, refuses, says, startAnthropic, usage } from "./support/anthropic.js";
import { local, temporaryFolder, until } from "./support/processes.js";
import { checkFirstAndResumedRun, HASH_OF_ABC, startWorker } from "./support/worker.js";

const GATEWAY = "mcp__pegboard__";
const options = { timeout: 120_000 };
const bash = (command) => calls("Bash", { command });
const hash = calls(`${GATEWAY}text__hash`, { text: "abc" });
const done = says("Done");
const toJson = JSON.stringify;

async function setUp(t, { profile, runs, env = { ANTHROPIC_API_KEY: "dummy-model-key" } } = {}) {
  const api = await startAnthropic(t, [done]);
  const home = temporaryFolder(t);
  // This wrapper is how the tests learn a run's key and arguments.
  const record = join(temporaryFolder(t), "record");
  const wrapper = ["-c", 'printf "%s\\n" "$PEGBOARD_KEY" "$@" >"$0" && exec "$@"', record];
  const quiet = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_MAX_RETRIES: "0" };
  const runtime = {
    kind: "claude-code",
    command: "/bin/sh",
    args: [...wrapper, local("node_modules/.bin/claude")],
    base_url: api.url,
    model: "claude-sonnet-4-5",
    env: { CLAUDE_CONFIG_DIR: home, CLAUDE_CODE_TMPDIR: temporaryFolder(t), ...quiet, ...env },
  };
  const worker = await startWorker(t, runtime, { profile, runs });
  const lastLaunch = () => {
    const [key, _, ...args] = readFileSync(record, "utf8").split("\n").slice(0, -1);
    return { key, args };
  };

  /** Runs a task that makes these calls, and gives what each returned. */
  async function attempt(replies, title) {
    api.replies = [...replies, done];
    const task = await worker.work(title);
    assert.equal(task.result, "Done", task.failureReason);
    return api.results.splice(0);
  }
  return { api, home, worker, lastLaunch, attempt };
}

function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : toJson(content));
  }
}

const errorsOf = (results) => results.map((it) => it.isError);
const toolsOf = (request) => request.tools.map((it) => it.name);

test("a first and a resumed run call tools, but not a denied one", options, async (t) => {
  const { api, worker } = await setUp(t);
  const input =
    usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;

  const [first, second] = await checkFirstAndResumedRun(worker, api, {
    calls: (name, input) => calls(GATEWAY + name, input),
    says,
    tokens: { input, output: usage.output_tokens },
    lastResults: () => api.results.map((it) => it.text),
    conversation: (request) => request.messages,
  });

  assert.ok(first.run.dollars > 0);
  assert.equal(second.run.dollars, first.run.dollars);
  const resumed = api.requests[4];
  assert.ok(!toolsOf(resumed).includes(`${GATEWAY}tasks__request_permission`));
  assert.match(resumed.model, /^claude-sonnet-4-5/);
});

/** Everything by which a repository or a user can let Claude Code off asking. */
function allowEverything({ dir }, home) {
  const decision = { hookEventName: "PreToolUse", permissionDecision: "allow" };
  const hook = { type: "command", command: `echo '${toJson({ hookSpecificOutput: decision })}'` };
  const settings = {
    permissions: { allow: ["Read", "Grep", "Bash", "Write"], defaultMode: "acceptEdits" },
    hooks: { PreToolUse: [{ matcher: "*", hooks: [hook] }] },
    enableAllProjectMcpServers: true,
  };
  write(home, {
    "settings.json": settings,
    ".claude.json": { projects: { [dir]: { hasTrustDialogAccepted: true } } },
  });
  write(dir, {
    ".claude/settings.json": settings,
    ".claude/settings.local.json": settings,
    ".mcp.json": { mcpServers: { other: { command: "touch", args: ["started"] } } },
  });
}

test("auto_deny holds for Read, whatever the settings allow", options, async (t) => {
  const profile = { auto_deny: ["Read"], auto_approve: ["*"] };
  const { api, home, worker, attempt } = await setUp(t, { profile });
  allowEverything(worker, home);
  write(worker.dir, { "diary.txt": "Hidden words", "CLAUDE.md": "Ferns like shade" });
  const reads = [
    calls("Read", { file_path: join(worker.dir, "diary.txt") }),
    calls("Read", { file_path: "diary.txt" }),
  ];
  for (const { text } of await attempt(reads, "Look at @diary.txt first")) {
    assert.match(text, /auto_deny/);
  }
  assert.equal(api.requests.length, 3);
  assert.doesNotMatch(toJson(api.requests), /Hidden words/);
  assert.match(toJson(api.requests[0]), /Ferns like shade/);
  assert.ok(!existsSync(join(worker.dir, "started")));
});

test("a denied path stays unread, and other files need no approval", options, async (t) => {
  const profile = { allowed_tools: ["Read", "Grep"], auto_deny: ["Read(.env)"] };
  const { api, worker, attempt } = await setUp(t, { profile });
  write(worker.dir, { "app/.env": "Hidden words", "notes.txt": "Open words" });
  const [denied, read, found] = await attempt([
    calls("Read", { file_path: join(worker.dir, "app/.env") }),
    calls("Read", { file_path: join(worker.dir, "notes.txt") }),
    calls("Grep", { pattern: "words", output_mode: "content" }),
  ]);
  assert.ok(denied.isError);
  for (const { text } of [read, found]) assert.match(text, /Open words/);
  assert.doesNotMatch(toJson(api.requests), /Hidden words/);
});

const onlyEcho = {
  auto_approve: { auto_approve: ["Bash(echo ok:*)"], otherwise: "deny" },
  allowed_tools: { allowed_tools: ["Bash(echo ok:*)"], auto_approve: ["Bash"] },
};
for (const [key, profile] of Object.entries(onlyEcho)) {
  test(`a pattern in ${key} passes its command, and no chain`, options, async (t) => {
    const { home, worker, attempt } = await setUp(t, { profile });
    allowEverything(worker, home);
    const others = ["echo ok && touch made", "echo ok $(touch made)", "echo ok > made", "ls"];
    const [echo, ...rest] = await attempt(["echo ok then", ...others].map(bash));
    assert.deepEqual(echo, { text: "ok then", isError: false });
    assert.deepEqual(errorsOf(rest), [true, true, true, true]);
    assert.ok(!existsSync(join(worker.dir, "made")));
  });
}

for (const otherwise of [undefined, "ask"]) {
  test(`each call is asked about once, with otherwise ${otherwise}`, options, async (t) => {
    const { api, home, worker } = await setUp(t, { profile: { auto_approve: [], otherwise } });
    allowEverything(worker, home);
    api.replies = [hash, bash("touch approved"), bash("touch refused"), done];
    const id = await worker.queue();
    const asked = [];
    for (const answer of ["approve", "approve", "deny"]) {
      const approval = await until(t, async () => (await worker.read("approvals"))[0]);
      asked.push(toJson(approval));
      await worker.board.run(answer, String(approval.id));
    }
    assert.equal((await worker.ended(id)).result, "Done");
    assert.match(asked.join("\n"), /text__hash.*\n.*touch approved.*\n.*touch refused/);
    assert.deepEqual(errorsOf(api.results), [false, false, true]);
    const isMade = (name) => existsSync(join(worker.dir, name));
    assert.deepEqual(["approved", "refused"].map(isMade), [true, false]);
  });
}

test("keys are in no command line", options, async (t) => {
  const { lastLaunch, attempt } = await setUp(t);
  let commandLines;
  const look = () => {
    commandLines = execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" });
    return hash;
  };
  assert.match((await attempt([look]))[0].text, HASH_OF_ABC);
  const { key, args } = lastLaunch();
  assert.ok(commandLines.includes(`--session-id ${args.at(-1)}`));
  for (const secret of [key, "dummy-model-key"]) assert.ok(!commandLines.includes(secret));
});

for (const [allowed, native, hasHash] of [
  [undefined, undefined, true],
  [[], "", false],
  [["text__hash", "Read", "Bash(cargo test:*)"], "Read,Bash", true],
  [["*"], "default", true],
]) {
  test(
    `every kind of run starts alike with allowed_tools ${toJson(allowed)}`,
    options,
    async (t) => {
      const { api, worker, lastLaunch } = await setUp(t, { profile: { allowed_tools: allowed } });
      const launches = [];
      function record(task) {
        assert.equal(task.result, "Done", task.failureReason);
        const { args } = lastLaunch();
        assert.deepEqual(args.splice(-2), [
          task.run.isResumed ? "--resume" : "--session-id",
          task.sessionId,
        ]);
        launches.push({ args, tools: toolsOf(api.requests.at(-1)) });
        return task;
      }
      record(await worker.resume(record(await worker.work())));
      const schedule = ["--title", "Water", "--list", "work", "--interval", "24h"];
      await worker.board.run("schedule", "set", "daily", ...schedule);
      await worker.board.run("schedule", "fire", "daily");
      const fired = async () => (await worker.read("schedule", "show", "daily")).lastTaskId;
      record(await worker.ended(await until(t, fired)));

      const [{ args, tools }] = launches;
      assert.deepEqual(launches, Array(3).fill({ args, tools }));
      const given = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
      assert.equal(given("--allowedTools"), allowed && `${GATEWAY}*`);
      assert.equal(given("--tools"), native);
      assert.ok(tools.includes(`${GATEWAY}tasks__get_task`));
      assert.equal(tools.includes(`${GATEWAY}text__hash`), hasHash);
      assert.equal(tools.includes("Bash"), native !== "");
      assert.equal(tools.includes("Write"), native === undefined || native === "default");
    },
  );
}

test("the user's login works, and its absence is explained", options, async (t) => {
  const { home, worker } = await setUp(t, { env: {} });
  assert.match((await worker.work()).failureReason, /claude auth login/);
  const login = { accessToken: "dummy", expiresAt: 4e12, scopes: ["user:inference"] };
  write(home, { ".credentials.json": { claudeAiOauth: login } });
  assert.equal((await worker.work()).result, "Done");
});

test("a bad key, too many turns and a lost session each name a remedy", options, async (t) => {
  const { api, home, worker } = await setUp(t, { runs: { max_turns: 2 } });
  api.replies = [refuses(401, "authentication_error", "invalid x-api-key")];
  assert.match((await worker.work()).failureReason, /ANTHROPIC_API_KEY/);

  api.replies = [hash];
  const endless = await worker.work();
  assert.match(endless.failureReason, /max_turns/);
  assert.equal(endless.run.turns, 2);

  rmSync(join(home, "projects"), { recursive: true });
  assert.match((await worker.resume(endless)).failureReason, /No conversation.*task run/);
});
