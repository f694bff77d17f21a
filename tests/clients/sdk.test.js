// The main job through the official TypeScript clients: each protocol era over each transport.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import * as v1 from "@modelcontextprotocol/sdk/client/index.js";
import * as v1stdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as v1http from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  ElicitRequestSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";

const command = process.env.PEGBOARD_EXECUTABLE;
const unruly = JSON.stringify(process.env.UNRULY_PLUGIN);
const home = mkdtempSync(join(tmpdir(), "pegboard-"));
const pegboard = (...args) => execFileSync(command, ["--home", home, ...args], { env: {} });
const setText = (enabled) =>
  writeFileSync(
    join(home, "pegboard.toml"),
    `listen = "127.0.0.1:0"\n[plugins.text]\nenabled = ${enabled}\n[plugins.u]\nsource = ${unruly}\n`,
  );

before(() => {
  setText(true);
  pegboard("tools");
});

after(() => {
  pegboard("stop");
  rmSync(home, { recursive: true });
});

const sdks = {
  "v1, initialize": {
    ...v1,
    ...v1stdio,
    ...v1http,
    updated: ResourceUpdatedNotificationSchema,
    elicit: ElicitRequestSchema,
  },
  "v2, initialize": { ...v2, ...v2stdio },
  "v2, 2026-07-28": { ...v2, ...v2stdio, negotiation: { mode: "auto" } },
};

const transports = {
  stdio: (sdk) => new sdk.StdioClientTransport({ command, args: ["stdio", "--home", home] }),
  http: (sdk) => {
    const key = readFileSync(join(home, "key"), "utf8").trim();
    const url = new URL(JSON.parse(pegboard("status", "--json")).url);
    const requestInit = { headers: { Authorization: `Bearer ${key}` } };
    return new sdk.StreamableHTTPClientTransport(url, { requestInit });
  },
};

for (const [sdkName, sdk] of Object.entries(sdks)) {
  for (const [transportName, transport] of Object.entries(transports)) {
    test(`${sdkName} over ${transportName}`, { timeout: 60_000 }, async (t) => {
      const lists = new EventEmitter();
      const onChanged = (error, tools) => lists.emit(error ? "error" : "list", error ?? tools);
      const client = new sdk.Client(
        { name: "sdk-test", version: "1" },
        { versionNegotiation: sdk.negotiation, listChanged: { tools: { onChanged } } },
      );
      const errors = [];
      client.onerror = (error) => errors.push(error);
      await client.connect(transport(sdk));
      t.after(() => client.close());
      const call = (name, args) => client.callTool({ name, arguments: args });
      const hasHash = (tools) => tools.some((tool) => tool.name === "text__hash");
      const switchText = async (enabled) => {
        const changed = once(lists, "list");
        setText(enabled);
        assert.equal(hasHash((await changed)[0]), enabled);
      };

      if (sdk.negotiation) assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
      assert.match(client.getInstructions(), /default list is `inbox`/);
      assert.ok(hasHash((await client.listTools()).tools));

      const added = await call("tasks__add_task", { title: sdkName, tags: [transportName] });
      const read = await call("tasks__get_task", { taskId: added.structuredContent.id });
      assert.equal(read.structuredContent.title, sdkName);
      const text = 'é "quoted"\n'.repeat(100_000);
      const encoded = await call("text__encode", { text });
      assert.ok(encoded.content[0].text === Buffer.from(text).toString("base64"));
      await assert.rejects(call("no__such", {}), /unknown tool/);

      const uri = `pegboard://tasks/${added.structuredContent.id}`;
      const updated = new Promise((resolve) =>
        client.setNotificationHandler(sdk.updated ?? "notifications/resources/updated", resolve),
      );
      if (sdk.negotiation) await client.listen({ resourceSubscriptions: [uri] });
      else await client.subscribeResource({ uri });
      const taskId = added.structuredContent.id;
      const { claimId } = (await call("tasks__claim_task", { taskId })).structuredContent;
      assert.equal((await updated).params.uri, uri);
      await call("tasks__finish_task", { taskId, claimId, status: "done" });
      assert.equal(
        JSON.parse((await client.readResource({ uri })).contents[0].text).status,
        "done",
      );
      assert.equal((await client.listResources()).resources[0].uri, "pegboard://lists/inbox");
      assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 3);

      await switchText(false);
      const stale = await call("text__hash", { text: "abc" });
      assert.ok(stale.isError && stale.content[0].text.includes("is off"));
      await switchText(true);
      assert.match((await call("text__hash", { text: "abc" })).content[0].text, /^ba7816bf/);
      assert.deepEqual(errors, []);
    });

    test(`${sdkName} over ${transportName}, with a plugin`, { timeout: 60_000 }, async (t) => {
      const client = new sdk.Client(
        { name: "sdk-test", version: "1" },
        { versionNegotiation: sdk.negotiation, capabilities: { elicitation: { form: {} } } },
      );
      client.setRequestHandler(sdk.elicit ?? "elicitation/create", ({ params }) => ({
        action: "accept",
        content: { name: params.message },
      }));
      await client.connect(transport(sdk));
      t.after(() => client.close());

      const greeted = await client.callTool({ name: "u__greet", arguments: { greeting: "hi" } });
      assert.equal(greeted.content[0].text, "hi Who is there?");
      const steps = [];
      const work = { name: "u__work", arguments: { steps: 2 } };
      const options = { onprogress: ({ progress }) => steps.push(progress) };
      await client.callTool(work, ...(sdk.elicit ? [undefined, options] : [options]));
      assert.deepEqual(steps, [1, 2]);

      const [{ name }] = (await client.listPrompts()).prompts;
      const prompt = await client.getPrompt({ name, arguments: { day: "friday" } });
      assert.equal(prompt.messages[0].content.text, "Plan friday");
      const argument = { name: "day", value: "f" };
      const { completion } = await client.complete({ ref: { type: "ref/prompt", name }, argument });
      assert.deepEqual(completion.values, ["friday"]);
      const { contents } = await client.readResource({ uri: "u+note://today" });
      assert.equal(contents[0].text, "water the ferns");
    });
  }
}
