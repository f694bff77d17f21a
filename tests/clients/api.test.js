// The `api` runtime against scripted Anthropic and OpenAI APIs.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { answers, calls, chatCompletions, says, startModel, tokens } from "./support/openai.js";
import { until } from "./support/processes.js";
import { checkFirstAndResumedRun, HASH_OF_ABC, startWorker } from "./support/worker.js";

const KEY = "dummy-model-key";
const options = { timeout: 60_000 };
const hash = ["text__hash", { text: "abc" }];
const textOff = { text: { enabled: false } };
const fails = (status, error, headers) => answers(status, { error }, headers);

const thinking = { type: "thinking", thinking: "Hm.", signature: "signed" };
const messages = {
  path: "/v1/messages",
  read: ({ tools, messages }, headers) => ({
    key: headers["x-api-key"],
    tools: tools.map(({ name }) => name),
    results: messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => content),
  }),
  write({ text, calls, ending }, id) {
    const uses = calls.map(([name, input], index) => {
      return { type: "tool_use", id: `${id}_${index}`, name, input };
    });
    const usual = calls.length > 0 ? "tool_use" : "end_turn";
    return answers(200, {
      content: [thinking, { type: "text", text }, ...uses],
      stop_reason: { cut: "max_tokens", refused: "refusal" }[ending] ?? usual,
      usage: {
        input_tokens: 1,
        cache_read_input_tokens: tokens.input - 1,
        output_tokens: tokens.output,
      },
    });
  },
};

const anthropic = {
  dialect: messages,
  model: "claude-scripted",
  variable: "ANTHROPIC_API_KEY",
  unpaid: { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } },
};
const openai = {
  dialect: chatCompletions,
  model: "scripted",
  variable: "OPENAI_API_KEY",
  unpaid: { type: "insufficient_quota", message: "You exceeded your current quota." },
};

async function setUp(t, { dialect, model, variable }, replies, { path = "", ...settings } = {}) {
  const api = await startModel(t, dialect, replies);
  const runtime = { kind: "api", model, base_url: api.url + path, env: { [variable]: KEY } };
  return { api, worker: await startWorker(t, runtime, settings) };
}

for (const [name, provider] of Object.entries({ anthropic, openai })) {
  describe(name, () => {
    test("a first and a resumed run call tools, but not a denied one", options, async (t) => {
      const { api, worker } = await setUp(t, provider, []);
      await checkFirstAndResumedRun(worker, api);
      assert.deepEqual(new Set(api.requests.map(({ key }) => key)), new Set([KEY]));
    });

    for (const path of ["/", "/v1", "/v1/"]) {
      test(`base_url may end in ${path}`, options, async (t) => {
        const { worker } = await setUp(t, provider, [says("Done")], { path, plugins: textOff });
        assert.equal((await worker.work()).result, "Done");
      });
    }

    test("rate limits and overload are retried as the server asks", options, async (t) => {
      const { worker } = await setUp(t, provider, [
        fails(429, { message: "Slow down" }, { "retry-after": "1" }),
        fails(529, { message: "Overloaded" }, { "retry-after-ms": "200", "retry-after": "9" }),
        fails(503, { message: "Unavailable" }),
        says("Done"),
      ]);
      const task = await worker.work();
      assert.deepEqual([task.result, task.run.turns], ["Done", 1]);
      const log = await worker.board.run("task", "log", task.id);
      assert.match(log, /429: Slow down.* 1\.0 s.*529: Overloaded.* 0\.2 s.*503/s);
    });

    test("a failure names its remedy, and never the key", options, async (t) => {
      const { api, worker } = await setUp(t, provider, []);
      const cases = [
        [fails(401, { message: `Bad key ${KEY}` }), new RegExp(`set .*${provider.variable}`)],
        [fails(404, { message: `No model for ${KEY}` }), /404: No model.*check .*`model`/],
        [fails(400, { message: "prompt is too long" }), /split the task/],
        [fails(429, provider.unpaid), /add credit/],
        [fails(429, {}, { "retry-after": "86400" }), /86400 s.*resume the task later/],
        [fails(500, {}, { "x-should-retry": "false" }), /resume the task later/],
        [fails(529, {}, { "retry-after": "0" }), /tried 7 times/, 7],
        [answers(200, "<html>", { "content-type": "text/html" }), /not a reply.*`base_url`/],
        [answers(200, { hello: "world" }), /not a reply.*`base_url`/],
        [{ ...says("No"), ending: "refused" }, /refused.*reword/],
      ];
      for (const [reply, reason, requests = 1] of cases) {
        Object.assign(api, { replies: [reply], requests: [] });
        const task = await worker.work();
        assert.equal(task.status, "failed", reason);
        assert.match(task.failureReason, reason);
        assert.equal(api.requests.length, requests, task.failureReason);
        const log = await worker.board.run("task", "log", task.id);
        assert.ok(!(task.failureReason + log).includes(KEY), reason);
      }
    });

    test("a reply that is cut off makes no call, and can be resumed", options, async (t) => {
      const cut = { ...calls(hash, ["text__hash", '{"te']), ending: "cut" };
      const { api, worker } = await setUp(t, provider, [cut, says("Done")]);
      const task = await worker.work();
      assert.match(task.failureReason, /cut off.*resume/);
      assert.equal((await worker.resume(task)).result, "Done");
      assert.deepEqual(api.requests[1].results, []);
    });

    test("the model hears of malformed arguments and overlong results", options, async (t) => {
      const long = ["text__encode", { text: "x".repeat(300_000) }];
      const replies = [calls(["text__hash", '{"te'], long, hash), says("Done")];
      const { api, worker } = await setUp(t, provider, replies);
      assert.equal((await worker.work()).result, "Done");
      const [malformed, cut, good] = api.requests[1].results;
      assert.match(malformed, /not a valid JSON object/);
      assert.match(cut, /Cut off: the whole result has 400000 bytes/);
      assert.ok(cut.length < 70_000);
      assert.match(good, HASH_OF_ABC);
    });

    test("a run stops at max_turns, and can be resumed", options, async (t) => {
      const { api, worker } = await setUp(t, provider, [calls(hash)], { runs: { max_turns: 3 } });
      const task = await worker.work();
      assert.match(task.failureReason, /max_turns/);
      assert.deepEqual([task.status, task.run.turns, api.requests.length], ["failed", 3, 3]);
      api.replies = [calls(hash), calls(hash), says("Done")];
      assert.equal((await worker.resume(task)).result, "Done");
    });

    test("a run resumes after the host crashes, and repeats no call", options, async (t) => {
      const replies = [calls(hash, ["text__encode", { text: "abc" }]), says("Done")];
      const profile = { auto_approve: ["text__hash"] };
      const { api, worker } = await setUp(t, provider, replies, { profile });
      const id = await worker.queue();
      await until(t, async () => (await worker.read("approvals")).length > 0);

      process.kill((await worker.board.status()).pid, "SIGKILL");
      await until(t, async () => (await worker.board.attempt("tools")).code === 0);
      const task = await worker.ended(id);
      assert.match(task.failureReason, /interrupted/);

      assert.equal((await worker.resume(task)).result, "Done");
      const [saved, lost, ...others] = api.requests[1].results;
      assert.match(saved, HASH_OF_ABC);
      assert.match(lost, /outcome unknown/);
      assert.deepEqual(others, []);
    });
  });
}

test("each turn offers the tools that the profile sees by then", options, async (t) => {
  const { api, worker } = await setUp(t, openai, [], {
    profile: { allowed_tools: ["text__hash"] },
  });
  async function switchTextOff() {
    worker.board.configure({ ...worker.config, plugins: textOff });
    await until(t, async () => !(await worker.board.run("tools")).includes("text__hash"));
    return calls(["tasks__list_tasks", {}]);
  }
  api.replies = [switchTextOff, says("Done")];
  assert.equal((await worker.work()).result, "Done");
  const others = api.requests.map(({ tools }) => tools.filter((it) => !it.startsWith("tasks__")));
  assert.deepEqual(others, [["text__hash"], []]);
});

test("Claude gets its thinking back with the results of its calls", options, async (t) => {
  const { api, worker } = await setUp(t, anthropic, [calls(hash, hash), says("Done")]);
  await worker.work();
  const [, reply, results] = api.requests[1].body.messages;
  assert.deepEqual(reply.content[0], thinking);
  assert.equal(results.content.length, 2);
});

test("a local server needs no key, whatever its model is called", options, async (t) => {
  const api = await startModel(t, chatCompletions, [says("Done")]);
  const runtime = { kind: "api", provider: "openai", model: "claude-local", base_url: api.url };
  assert.equal((await (await startWorker(t, runtime)).work()).result, "Done");
});
