// The console, as an operator uses it while agents work.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { launchBrowser, openConsole, seriousFindings } from "./support/console.js";
import { textOf } from "./support/pegboard.js";
import { local, temporaryFolder, until } from "./support/processes.js";

const browser = await launchBrowser();
after(() => browser.close());
const options = { timeout: 300_000 };

const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const see = (scope, text) => scope.getByText(text).first().waitFor();

/** A list `work`, whose runs are this shell script. */
function runner(t, script) {
  const dir = temporaryFolder(t);
  const config = {
    runtimes: { shell: { kind: "command", command: "sh", args: ["-c", script] } },
    profiles: {
      worker: { runtime: "shell" },
      careful: { otherwise: "ask", auto_approve: ["tasks__*"] },
    },
    lists: { work: { dir, profile: "worker" } },
  };
  return { dir, config };
}

test("a switch turns a plugin on and off under a connected client", options, async (t) => {
  const { board, page, agent, visit } = await openConsole(t, browser);
  let changes = 0;
  agent.setNotificationHandler("notifications/tools/list_changed", () => changes++);
  const hasText = async () =>
    (await agent.listTools()).tools.some((it) => it.name === "text__hash");
  assert.ok(!(await hasText()));
  await visit("/tools");

  await page.getByRole("switch", { name: "text plugin", checked: false }).click();
  await until(t, () => changes > 0);
  assert.ok(await hasText());
  await see(page.getByRole("row", { name: /text plugin/ }), "ready");

  await page.getByRole("link", { name: "text", exact: true }).click();
  await page.getByRole("link", { name: "hash" }).click();
  await page.getByLabel(/^text string/).fill("abc");
  await page.getByLabel(/^algorithm/).selectOption("sha256");
  await press(page, "Call");
  await see(page, "ba7816bf8f01cfea");

  await visit("/tools/text");
  await page.locator('[data-chart="Calls"]', { hasText: /^1$/ }).waitFor();
  const before = changes;
  await page.getByRole("switch", { checked: true }).press("Space");
  await until(t, () => changes > before);
  assert.ok(!(await hasText()));
  assert.match(readFileSync(join(board.home, "pegboard.toml"), "utf8"), /enabled = false/);
});

test(
  "a plugin's page shows what it asks for, lacks, was denied and printed",
  options,
  async (t) => {
    const u = { source: process.env.UNRULY_PLUGIN, allow: { tools: ["tasks__list_tags"] } };
    const { page, agent, visit } = await openConsole(t, browser, {
      plugins: { u, text: { enabled: false } },
    });
    await visit("/tools/u");
    await see(page.getByRole("row", { name: /^tools/ }), "tasks__list_tags");

    await agent.call("u__relay", { tool: "tasks__delete_task" });
    await agent.call("u__increment", JSON.parse('{"then": "trap"}'));

    await see(page.locator("#capabilities"), "is not granted tasks__delete_task");
    await see(page.getByRole("group", { name: "Log" }), "trapped as told");
    await page.locator('[data-chart="Errors"]', { hasText: /^2$/ }).waitFor();
  },
);

test("a waiting call shows its exact arguments, and is approved or denied", options, async (t) => {
  const profiles = { careful: { otherwise: "ask" } };
  const { page, agent, visit, withoutReload } = await openConsole(
    t,
    browser,
    { profiles },
    "careful",
  );
  await visit("/inbox");
  await see(page, "No call is waiting");
  const add = (title) => agent.call("tasks__add_task", { title });
  const decide = async (title, button) => {
    const call = add(title);
    await press(page.getByRole("article").filter({ hasText: title }), button);
    return call;
  };

  await withoutReload(async () => {
    const call = add("pay  <b>10</b>\u202e");
    const shown = await page.getByRole("article").locator("pre").textContent();
    assert.equal(shown, String.raw`{"title":"pay  <b>10</b>\u202e"}`);
    await page.locator("[data-guarded]:not([inert])").waitFor();
    await press(page, "Approve");
    assert.match(textOf(await call), /T-1/);

    assert.match((await decide("second", "Deny")).content[0].text, /the operator denied it/);
    assert.match(textOf(await decide("third", "Always")), /T-2/);
    assert.match(textOf(await add("unasked")), /T-3/);
    await press(page.locator("#rules"), "Revoke");
    await page.locator("#rules").waitFor({ state: "detached" });
    assert.ok((await decide("fifth", "Deny")).isError);
    await see(page, "Nothing new");

    const arrivesInert = page.evaluate(
      () =>
        new Promise((resolve) => {
          const card = () => document.querySelector("[data-guarded]");
          new MutationObserver(
            () => card()?.textContent.includes("sixth") && resolve(card().inert),
          ).observe(document.body, { childList: true, subtree: true });
        }),
    );
    await decide("sixth", "Deny");
    assert.ok(await arrivesInert);
  });
});

test(
  "tasks from agents appear and move without a reload, under the filters",
  options,
  async (t) => {
    const { page, tasks, withoutReload } = await openConsole(t, browser);
    await see(page, "No tasks yet");

    await withoutReload(async () => {
      await tasks("add_task", { title: "Water the ferns", queueImmediately: true });
      await see(page.locator("#queued"), "Water the ferns");
      await tasks("claim_task", {});
      await see(page.locator("#running"), "Water the ferns");

      await page.keyboard.press("n");
      await page.keyboard.type("Sweep the ");
      await tasks("add_task", { title: "Oil the gate" });
      await page.locator("#T-2").waitFor();
      await page.keyboard.type("path");
      await page.keyboard.press("Enter");
      await see(page.locator("#manual"), "Sweep the path");

      await page.keyboard.press("/");
      await page.keyboard.type("gat");
      await page.locator("#T-3").waitFor({ state: "detached" });
      await tasks("add_task", { title: "Paint the gate" });
      await see(page, "Paint the gate");
    });
    assert.equal(new URL(page.url()).search, "?q=gat");
    await page.getByRole("link", { name: "Table" }).click();
    assert.deepEqual(await page.locator("tbody .title").allTextContents(), [
      "Paint the gate",
      "Oil the gate",
    ]);
  },
);

test("an edit that meets an agent's loses neither", options, async (t) => {
  const { page, tasks, visit } = await openConsole(t, browser);
  await tasks("add_task", { title: "Plan", description: "First\r\ndraft" });
  await visit("/tasks/T-1");
  const [dialog, stored] = [page.getByRole("dialog"), () => tasks("get_task", { taskId: 1 })];

  await press(page, "Edit");
  await dialog.getByLabel("Tags").fill("garden, spring");
  await tasks("update_task", { taskId: 1, title: "The agent's plan" });
  await press(dialog, "Save");
  await dialog.waitFor({ state: "hidden" });
  const { title, tags, description } = await stored();
  assert.deepEqual(
    [title, tags, description],
    ["The agent's plan", ["garden", "spring"], "First\r\ndraft"],
  );

  await press(page, "Edit");
  await dialog.getByLabel("Description").fill("Mine");
  await tasks("update_task", { taskId: 1, description: "Theirs" });
  await see(page.locator("#description"), "Theirs");
  await press(dialog, "Save");
  await see(dialog.getByRole("status"), "Theirs");
  assert.equal(await dialog.getByLabel("Description").inputValue(), "Mine");
  assert.equal((await stored()).description, "Theirs");

  await dialog.getByLabel("Description").fill("Theirs and mine");
  await press(dialog, "Save");
  await see(page.locator("#description"), "Theirs and mine");
  assert.equal((await stored()).description, "Theirs and mine");
});

test("a task is queued, run with a live transcript, resumed and cancelled", options, async (t) => {
  const { dir, config } = runner(
    t,
    "echo begun; until [ -e go ]; do sleep 0.05; done; echo midway; sleep 600",
  );
  const { page, tasks, visit, withoutReload } = await openConsole(t, browser, config);
  await tasks("add_task", { title: "Dig", listId: "work" });
  await tasks("add_task", { title: "Plant", listId: "work", dependsOn: ["T-1"] });
  await visit("/tasks/T-2");
  await press(page, "Queue");
  await see(page, /Waits for dependency T-1/);
  await page.locator(".graph").getByRole("link", { name: /Dig/ }).click();
  const transcript = page.getByRole("group", { name: "Transcript" });
  await page.waitForURL("**/T-1");

  await withoutReload(async () => {
    await press(page, "Run now");
    await see(transcript, "begun");
    writeFileSync(join(dir, "go"), "");
    await see(transcript, "midway");
    await press(page, "Cancel task");
    await press(page, "Resume");
    await page.getByLabel("Message for its agent").fill("Deeper, please");
    await press(page, "Resume the run");
    await see(transcript, "Deeper, please");
    await see(page.locator("#runs"), "resumed");
  });
});

test("a schedule is made, fired, paused, edited and deleted", options, async (t) => {
  const { page, tasks, visit } = await openConsole(t, browser, runner(t, "true").config);
  await visit("/schedules");
  const [dialog, stored] = [
    page.getByRole("dialog"),
    () => tasks("get_schedule", { scheduleId: "weekly" }),
  ];

  await press(page, "New schedule");
  await dialog.getByLabel("Title").fill("Tidy up");
  await dialog.getByLabel("Name").fill("weekly");
  await dialog.getByLabel("When").fill("0 9 * * NEVER");
  await press(dialog, "Save");
  await dialog.locator(".problem").waitFor();
  await dialog.getByLabel("When").fill("0 9 * * MON");
  await press(dialog, "Save");
  await press(page, "Fire now");
  await see(page.getByRole("row", { name: /T-1/ }), "done");
  await press(page, "Pause");
  await see(page, "paused");
  await page.getByRole("link", { name: "Tidy up" }).click();
  await dialog.getByLabel("When").fill("2h 30m");
  await tasks("set_schedule", { scheduleId: "weekly", interval: "5h" });
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Tidy up" }).click();
  await press(dialog, "Save");
  await see(dialog.getByRole("status"), "5h");
  await press(dialog, "Save");
  await page.waitForURL("**/schedules");

  const { interval, enabled, listId } = await stored();
  assert.deepEqual([interval, enabled, listId], ["2h 30m", false, "work"]);
  await press(page, "Delete");
  await see(page, "No schedules yet");
});

test(
  "connect gives the command's snippet, and a key that works until revoked",
  options,
  async (t) => {
    const { board, page, visit } = await openConsole(t, browser);
    await visit("/connect");
    const section = page.locator("section", { hasText: "Cursor" });
    assert.equal(await section.locator("pre").textContent(), await board.run("connect", "cursor"));

    await section.getByRole("button", { name: /HTTP/ }).click();
    const { url, headers } = JSON.parse(await section.locator(".outcome pre").textContent())
      .mcpServers.pegboard;
    const status = async () => (await fetch(url.replace("mcp", "metrics"), { headers })).status;
    assert.equal(await status(), 200);
    await press(page, "Revoke");
    await page.locator("#keys").waitFor({ state: "detached" });
    assert.equal(await status(), 401);
  },
);

test("an open page and its draft outlast a restart of the host", options, async (t) => {
  const { board, page, tasks, visit, withoutReload } = await openConsole(t, browser);
  board.configure({ listen: new URL(page.url()).host, plugins: { text: { enabled: false } } });
  await tasks("add_task", { title: "Mend the fence" });
  await visit("/tasks/T-1");
  await page.getByLabel("Comment", { exact: true }).fill("Written before");

  for (const end of [
    () => board.run("stop"),
    async () => process.kill((await board.status()).pid, "SIGKILL"),
  ]) {
    await withoutReload(async () => {
      await end();
      await see(page, "The host is not answering");
      await press(page, "Add comment");
      await see(page, "The host did not answer");
      const title = `Mend it by ${Date.now()}`;
      await board.run("task", "edit", "1", "--title", title);
      await see(page.getByRole("heading", { level: 1 }), title);
      await page.getByText("The host is not answering").waitFor({ state: "hidden" });
    });
  }
  await press(page, "Add comment");
  await see(page.getByRole("article"), "Written before");
  await visit("/#proof=forged");
  await visit("/tasks/T-1");
  await page.getByLabel("Comment", { exact: true }).fill("Written after");
  await press(page, "Add comment");
  await see(page.locator("#thread"), "Written after");

  await page.getByLabel("Comment", { exact: true }).fill("A draft");
  await press(page, "Sign out");
  await see(page, "You are signed out");
  await page.reload();
  await see(page, "This browser is not signed in");
});

/** A host in which every text that an agent, a plugin or a server can choose is `text`. */
async function filledWith(t, text) {
  const { config } = runner(t, "cat; exit 1");
  config.servers = { s: { command: process.execPath, args: [local("servers/parrot.js"), text] } };
  const opened = await openConsole(t, browser, config);
  const { board, tasks, agent } = opened;
  const name = text.slice(0, 60);
  await tasks("add_task_list", { id: "odd", name });
  const task = { title: text, description: text, tags: [name], commitType: name, createdBy: name };
  await tasks("add_task", { ...task, listId: "work" });
  await tasks("add_task", { ...task, listId: "odd", dependsOn: ["T-1"], queueImmediately: true });
  await tasks("update_task", { taskId: 1, title: `${text}!` });
  await tasks("add_comment", { taskId: 1, text });
  await tasks("set_schedule", {
    scheduleId: "a",
    listId: "work",
    title: text,
    description: text,
    interval: "1h",
  });
  await tasks("notify", { message: text });
  await tasks("run_task_now", { taskId: 1 });
  await until(t, async () => (await tasks("get_task", { taskId: 1 })).status === "failed");
  await agent.call(text, {}).catch(() => {});
  const [{ name: tool }] = JSON.parse(await board.run("tools", "--json")).filter((it) =>
    it.name.startsWith("s__"),
  );
  board.start("call", tool, JSON.stringify({ [text]: text }), "--profile", "careful");
  await until(t, async () => (await board.run("approvals", "--json")) !== "[]");
  const query = encodeURIComponent(text);
  const paths = [
    ...[
      "/",
      "/?view=table",
      "/tasks/T-1",
      "/tasks/T-2",
      "/tools",
      "/tools?as=careful",
      "/tools/s",
      "/inbox",
    ],
    ...[
      "/schedules",
      "/schedules?edit=a",
      "/audit",
      "/connect",
      `/?q=${query}&by=${query}`,
      `/tasks/${query}`,
    ],
    `/tools/s?tool=${encodeURIComponent(name)}`,
  ];
  return { ...opened, paths };
}

test("markup in any field stays text", options, async (t) => {
  const markup = [
    `"'><img src=x class=evil onerror=alert(1)></textarea></pre>`,
    "</title></script><script class=evil>alert(2)</script><style class=evil>*{display:none}</style>",
    "\n\n[link](javascript:alert(3)) ![image](http://127.0.0.1:9/pixel.png) <a class=evil href=//evil.example>a</a>",
  ];
  const { page, visit, paths } = await filledWith(t, markup.join(" "));
  const intruders = "[class*=evil], main :is(img, script, style, [onerror], [href^=javascript])";

  for (const path of paths) {
    await visit(path);
    assert.equal(await page.locator(intruders).count(), 0, path);
    if (!/^\/(connect|tools$|tasks\/%)/.test(path))
      assert.ok((await page.content()).includes("&lt;img src=x"), path);
  }
  await press(page, "Call");
  await see(page.locator(".outcome"), "<script class=evil>");
  assert.equal(await page.locator(intruders).count(), 0);
});

test("no page has a serious accessibility finding, or overflows a phone", options, async (t) => {
  const { page, visit, paths } = await filledWith(t, "Water the ferns");
  const findings = [];

  for (const path of paths) {
    for (const [colorScheme, width] of [
      ["light", 1360],
      ["light", 800],
      ["dark", 375],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await visit(path);
      if (width !== 800) findings.push(...(await seriousFindings(page)));
      if ((await page.evaluate(() => document.documentElement.scrollWidth)) > width)
        findings.push(`${path} is too wide`);
    }
  }

  assert.deepEqual(findings, []);
});
