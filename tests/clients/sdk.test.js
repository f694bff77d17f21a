// The main job through the official TypeScript clients: each protocol era over each transport.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { after, test } from "node:test";
import { newClient, sdks, startPegboard } from "./support/pegboard.js";

const unruly = { source: process.env.UNRULY_PLUGIN };
const withText = (enabled) => ({ plugins: { text: { enabled }, u: unruly } });
const board = await startPegboard({ after }, withText(true));

for (const sdk of Object.values(sdks)) {
  for (const transportName of ["stdio", "http"]) {
    test(`${sdk.name} over ${transportName}`, { timeout: 60_000 }, async (t) => {
      const lists = new EventEmitter();
      const onChanged = (error, tools) => lists.emit(error ? "error" : "list", error ?? tools);
      const client = newClient(t, sdk, { listChanged: { tools: { onChanged } } });
      const errors = [];
      client.onerror = (error) => errors.push(error);
      await client.connect(await board.transport(sdk, transportName));
      const { call } = client;
      const hasHash = (tools) => tools.some((tool) => tool.name === "text__hash");
      const switchText = async (enabled) => {
        const changed = once(lists, "list");
        board.configure(withText(enabled));
        assert.equal(hasHash((await changed)[0]), enabled);
      };

      if (sdk.negotiation) assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
      assert.match(client.getInstructions(), /default list is `inbox`/);
      assert.ok(hasHash((await client.listTools()).tools));

      const added = await call("tasks__add_task", { title: sdk.name, tags: [transportName] });
      const read = await call("tasks__get_task", { taskId: added.structuredContent.id });
      assert.equal(read.structuredContent.title, sdk.name);
      const text = 'é "quoted"\n'.repeat(100_000);
      const encoded = await call("text__encode", { text });
      assert.ok(encoded.content[0].text === Buffer.from(text).toString("base64"));
      await assert.rejects(call("no__such", {}), /unknown tool/);

      const uri = `pegboard://tasks/${added.structuredContent.id}`;
      const updated = new Promise((resolve) => client.setNotificationHandler(sdk.updated, resolve));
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

    test(`${sdk.name} over ${transportName}, with a plugin`, { timeout: 60_000 }, async (t) => {
      const client = newClient(t, sdk, { capabilities: { elicitation: { form: {} } } });
      client.setRequestHandler(sdk.elicit, ({ params }) => ({
        action: "accept",
        content: { name: params.message },
      }));
      await client.connect(await board.transport(sdk, transportName));

      const greeted = await client.callTool({ name: "u__greet", arguments: { greeting: "hi" } });
      assert.equal(greeted.content[0].text, "hi Who is there?");
      const steps = [];
      await client.call(
        "u__work",
        { steps: 2 },
        { onprogress: ({ progress }) => steps.push(progress) },
      );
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
