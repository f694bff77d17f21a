// A list whose tasks one runtime works on, and what every runtime on a scripted model must do.
import assert from "node:assert/strict";
import { calls, says, tokens } from "./openai.js";
import { startPegboard } from "./pegboard.js";
import { temporaryFolder, until } from "./processes.js";

export const HASH_OF_ABC = /ba7816bf/;

export async function startWorker(t, runtime, { profile, ...settings } = {}) {
  const dir = temporaryFolder(t);
  const rules = { auto_approve: ["tasks__*", "text__*"], auto_deny: ["tasks__delete_task"] };
  const config = {
    ...settings,
    runtimes: { model: runtime },
    profiles: { worker: { runtime: "model", ...rules, ...profile } },
    lists: { work: { dir, profile: "worker" } },
  };
  const board = await startPegboard(t, config);
  const read = async (...args) => JSON.parse(await board.run(...args, "--json"));
  const add = async (title, ...args) =>
    (await read("task", "add", title, "-l", "work", ...args)).id;
  const queue = (title = "Water the ferns") => add(title, "--queue", "--tag", "agent");

  /** Waits for the end of the task's run with this number, and gives the task with that run. */
  async function ended(id, number = 1) {
    const run = await until(t, async () => {
      const run = (await read("runs", "--task", id))[number - 1];
      return run?.outcome !== "running" && run;
    });
    return { ...(await read("task", "show", id)), run };
  }

  async function resume({ id, resumeCount = 0 }, message = "Go on.") {
    await board.run("task", "resume", id, message);
    return ended(id, resumeCount + 2);
  }

  const work = async (title) => ended(await queue(title));
  return { board, config, dir, read, add, queue, ended, resume, work };
}

/** How to script one of OpenAI's APIs, and to read what it was sent. */
export const scriptedOpenAi = (api, prefix = "") => ({
  calls: (name, input) => calls([prefix + name, input]),
  says,
  tokens,
  lastResults: () => api.requests.at(-1).results,
  conversation: (request) => request.body,
});

/** Gives the task as it was after each of the two runs. */
export async function checkFirstAndResumedRun(worker, api, model = scriptedOpenAi(api)) {
  const { calls, says, tokens, lastResults, conversation } = model;
  const kept = await worker.add("Keep me");
  const script = (word) => [
    calls("tasks__add_comment", { taskId: kept, text: `A ${word} comment` }),
    calls("text__hash", { text: "abc" }),
    calls("tasks__delete_task", { taskId: kept }),
    says(`The ${word} result`),
  ];
  async function check(task, word) {
    assert.deepEqual(
      [task.status, task.result],
      ["done", `The ${word} result`],
      task.failureReason,
    );
    const { outcome, turns, inputTokens, outputTokens } = task.run;
    assert.equal(outcome, "done");
    assert.deepEqual([turns, inputTokens, outputTokens], [4, 4 * tokens.input, 4 * tokens.output]);
    const [, hash, denial] = lastResults().slice(-3);
    assert.match(hash, HASH_OF_ABC);
    assert.match(denial, /auto_deny/);
    assert.match(await worker.board.run("task", "show", kept), new RegExp(`A ${word} comment`));
    const log = await worker.board.run("task", "log", task.id);
    for (const line of [/text__hash/, HASH_OF_ABC, new RegExp(`The ${word} result`)]) {
      assert.match(log, line);
    }
  }

  api.replies = script("first");
  const first = await worker.work("Water the ferns");
  await check(first, "first");

  api.replies = script("second");
  const second = await worker.resume(first, "And the cactus");
  await check(second, "second");
  assert.deepEqual([second.sessionId, second.resumeCount], [first.sessionId, 1]);
  const resumed = api.requests[4];
  assert.match(
    JSON.stringify(conversation(resumed)),
    /Water the ferns.*The first result.*And the cactus/,
  );
  assert.deepEqual(resumed.tools, api.requests[0].tools);
  return [first, second];
}
