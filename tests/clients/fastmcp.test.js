// A Python FastMCP server behind pegboard, and `pegboard login` against FastMCP's OAuth provider.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { newClient, sdks, startPegboard, textOf } from "./support/pegboard.js";
import { local, printedUrl, serverEntry } from "./support/processes.js";

const garden = (t, mode) =>
  serverEntry(t, mode, {
    command: process.env.PEERS_PYTHON,
    args: [local("servers/garden.py"), mode],
    env: { FASTMCP_CHECK_FOR_UPDATES: "off" },
  });

for (const back of ["stdio", "http"]) {
  test(`a FastMCP server over ${back}`, { timeout: 120_000 }, async (t) => {
    const board = await startPegboard(t, { servers: { garden: await garden(t, back) } });

    for (const sdk of [sdks.v1, sdks.modern]) {
      await t.test(sdk.name, async (t) => {
        const client = newClient(t, sdk);
        await client.connect(await board.transport(sdk, "stdio"));

        const tools = (await client.listTools()).tools.filter((it) => /^garden__/.test(it.name));
        const names = tools.map((it) => it.name).sort();
        assert.deepEqual(names, ["garden__add", "garden__tallest", "garden__water"]);
        assert.doesNotMatch(JSON.stringify(tools.map((it) => it.inputSchema)), /\$ref/);

        const sum = await client.call("garden__add", { a: 2, b: "3" });
        assert.deepEqual(sum.structuredContent, { result: 5 });
        // The client checks this against the output schema that pegboard listed.
        const moss = { name: "moss", height: null };
        const tallest = await client.call("garden__tallest", { bed: { plants: [moss] } });
        assert.deepEqual(tallest.structuredContent, moss);
        const failed = await client.call("garden__tallest", { bed: { plants: [] } });
        assert.deepEqual([failed.isError, failed.content[0].text], [true, "the bed is empty"]);

        const rows = [];
        const onprogress = ({ progress }) => rows.push(progress);
        const watered = await client.call("garden__water", { rows: 2 }, { onprogress });
        assert.deepEqual([textOf(watered), rows], ["watered", [1, 2]]);

        const { contents } = await client.readResource({ uri: "garden+garden://plants/fern" });
        assert.equal(contents[0].text, "Keep the fern moist.");
        const plan = await client.getPrompt({
          name: "garden__plan",
          arguments: { season: "fall" },
        });
        assert.equal(plan.messages[0].content.text, "Plan the fall.");
      });
    }
  });
}

test("a server behind OAuth", { timeout: 120_000 }, async (t) => {
  const { url } = await garden(t, "oauth");
  const provider = async (method, path) => (await fetch(new URL(path, url), { method })).json();
  await provider("GET", "/tokens");
  const board = await startPegboard(t, { servers: { garden: { url } } });
  const add = ["call", "garden__add", '{"a": 2, "b": 3}'];
  const assertWorks = async () => assert.equal(await board.run(...add), "5");
  const assertNeedsLogin = async () => {
    const { code, stdout, stderr } = await board.attempt(...add);
    assert.equal(code, 1);
    assert.match(stdout + stderr, /pegboard login garden/);
  };

  await t.test("names the command before a login", async () => {
    await assertNeedsLogin();
    const { sources } = await board.status();
    assert.match(sources.find(({ key }) => key === "garden").error, /pegboard login garden/);
  });

  await t.test("works after a login", async () => {
    const login = board.start("login", "garden");
    // Like a browser, this follows the provider's redirect to pegboard.
    const page = await fetch(await printedUrl(login));
    assert.ok(page.ok, await page.text());
    const { code, stderr } = await login.ended;
    assert.equal(code, 0, stderr);
    await assertWorks();
  });

  await t.test("keeps the login when the host restarts", async () => {
    const tokens = await provider("GET", "/tokens");
    await board.run("stop");
    await assertWorks();
    assert.deepEqual(await provider("GET", "/tokens"), tokens);
  });

  await t.test("refreshes a token that the server refuses", async () => {
    await provider("PUT", "/lifetime/3");
    assert.deepEqual(await provider("DELETE", "/tokens"), []);
    await assertWorks();
  });

  // This provider drops the refresh token too when it is shown an expired access token.
  await t.test("refreshes an expired token without presenting it", async () => {
    await provider("PUT", "/lifetime/3600");
    const expiring = await provider("GET", "/tokens");
    await sleep(3100);
    await assertWorks();
    assert.notDeepEqual(await provider("GET", "/tokens"), expiring);
  });

  await t.test("needs a login again after a logout, also in a new host", async () => {
    await board.run("logout", "garden");
    await assertNeedsLogin();
    await board.run("stop");
    await assertNeedsLogin();
  });
});
