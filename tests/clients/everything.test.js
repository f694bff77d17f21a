// @modelcontextprotocol/server-everything, a server of the old era, behind pegboard.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newClient, sdks, startPegboard, textOf } from "./support/pegboard.js";
import { local, serverEntry, temporaryFolder, until } from "./support/processes.js";

const capabilities = { elicitation: { form: {} }, sampling: {} };
const DOCUMENT = "demo://resource/static/document/features.md";
const CALLS = [
  ["echo", { message: 'é "quoted"\n' }],
  ["get-sum", { a: 0.1, b: 2 }],
  ["get-tiny-image", {}],
  ["get-annotated-message", { messageType: "error", includeImage: true }],
  ["get-structured-content", { location: "Chicago" }],
  ["get-resource-links", { count: 2 }],
];

// Each era of client meets each transport, on both sides of pegboard.
const cases = [
  [sdks.v1, "stdio", "stdio"],
  [sdks.v1, "http", "http"],
  [sdks.modern, "http", "stdio"],
  [sdks.modern, "stdio", "http"],
];

for (const [sdk, front, back] of cases) {
  test(`${sdk.name} over ${front}, to a server over ${back}`, { timeout: 90_000 }, async (t) => {
    const log = join(temporaryFolder(t), "received");
    const received = () => readFileSync(log, "utf8").split("\n").slice(0, -1).map(JSON.parse);
    const entry = await serverEntry(t, back, {
      command: process.execPath,
      args: [local("servers/everything.js"), back === "http" ? "streamableHttp" : back],
      env: { RECEIVED: log },
    });
    const board = await startPegboard(t, { servers: { all: entry } });
    const direct = newClient(t, sdks.v1, { capabilities });
    await direct.connect(
      entry.url
        ? new sdks.v1.StreamableHTTPClientTransport(new URL(entry.url))
        : new sdks.v1.StdioClientTransport({ ...entry, stderr: "ignore" }),
    );
    const [merged, alone] = [0, 1].map(() => newClient(t, sdk, { capabilities }));
    await merged.connect(await board.transport(sdk, front));
    await alone.connect(await board.transport(sdk, front, "all"));

    await t.test("lists the tools", async () => {
      const listed = (await merged.listTools()).tools;
      for (const { name, description, annotations } of (await direct.listTools()).tools) {
        // These depend on capabilities that pegboard need not declare.
        if (/-async$|research|url-elicitation/.test(name)) continue;
        const tool = listed.find((it) => it.name === `all__${name}`);
        assert.deepEqual([tool?.description, tool?.annotations], [description, annotations], name);
      }
    });

    await t.test("gives the results of a direct connection", async () => {
      for (const [name, args] of CALLS) {
        const expected = await direct.call(name, args);
        assert.ok(!expected.isError, name);
        assert.deepEqual(withoutEra(await alone.call(name, args)), expected);
        if (name === "get-resource-links") continue;
        assert.deepEqual(withoutEra(await merged.call(`all__${name}`, args)), expected);
      }
    });

    await t.test("lists and reads resources", async () => {
      const { resources } = await direct.listResources();
      assert.deepEqual((await alone.listResources()).resources, resources);
      const uris = (await merged.listResources()).resources.map((it) => it.uri);
      for (const { uri } of resources) assert.ok(uris.includes(`all+${uri}`), uri);
      assert.deepEqual(
        (await alone.listResourceTemplates()).resourceTemplates,
        (await direct.listResourceTemplates()).resourceTemplates,
      );

      const { contents } = await direct.readResource({ uri: DOCUMENT });
      assert.deepEqual((await alone.readResource({ uri: DOCUMENT })).contents, contents);
      const read = await merged.readResource({ uri: `all+${DOCUMENT}` });
      assert.equal(read.contents[0].text, contents[0].text);
    });

    await t.test("reads a resource that a result links to", async () => {
      const { content } = await merged.call("all__get-resource-links", { count: 2 });
      const { uri } = content.find((it) => it.uri?.includes("/text/"));
      assert.match((await merged.readResource({ uri })).contents[0].text, /^Resource 2/);
    });

    await t.test("passes a subscription's updates", async () => {
      const uri = `all+${DOCUMENT}`;
      const updated = new Promise((resolve) => merged.setNotificationHandler(sdk.updated, resolve));
      if (sdk.negotiation) await merged.listen({ resourceSubscriptions: [uri] });
      else await merged.subscribeResource({ uri });
      textOf(await merged.call("all__toggle-subscriber-updates", {}));
      assert.equal((await updated).params.uri, uri);
      textOf(await merged.call("all__toggle-subscriber-updates", {}));
    });

    await t.test("gets and completes prompts", async () => {
      assert.deepEqual((await alone.listPrompts()).prompts, (await direct.listPrompts()).prompts);
      const args = { city: "Oslo" };
      assert.deepEqual(
        withoutEra(await merged.getPrompt({ name: "all__args-prompt", arguments: args })),
        await direct.getPrompt({ name: "args-prompt", arguments: args }),
      );
      const { completion } = await merged.complete({
        ref: { type: "ref/prompt", name: "all__completable-prompt" },
        argument: { name: "name", value: "E" },
        context: { arguments: { department: "Sales" } },
      });
      assert.deepEqual(completion.values, ["Eve"]);
    });

    await t.test("passes progress", async () => {
      const steps = [];
      const onprogress = ({ progress, total }) => steps.push(`${progress}/${total}`);
      const args = { duration: 0.9, steps: 3 };
      textOf(await merged.call("all__trigger-long-running-operation", args, { onprogress }));
      // The SDK drops the last step when it arrives in the same read as the result.
      assert.deepEqual(steps.slice(0, 2), ["1/3", "2/3"]);
    });

    await t.test("passes an elicitation and its answer", async () => {
      merged.setRequestHandler(sdk.elicit, ({ params }) => {
        assert.equal(params.requestedSchema.properties.name.type, "string");
        return { action: "accept", content: { name: "Ada Fern" } };
      });
      assert.match(textOf(await merged.call("all__trigger-elicitation-request", {})), /Ada Fern/);
    });

    await t.test("passes a sampling request and its answer", async () => {
      merged.setRequestHandler(sdk.sample, ({ params }) => ({
        role: "assistant",
        model: "upper-case",
        content: { type: "text", text: params.messages[0].content.text.toUpperCase() },
      }));
      const result = await merged.call("all__trigger-sampling-request", { prompt: "ferns" });
      assert.match(textOf(result), /CONTEXT: FERNS/);
    });

    await t.test("passes a cancellation, and serves on", async () => {
      const abort = new AbortController();
      const options = { signal: abort.signal, onprogress: () => abort.abort() };
      const args = { duration: 600, steps: 3000 };
      await assert.rejects(merged.call("all__trigger-long-running-operation", args, options));

      const { id } = received().find((it) => it.params?.arguments?.duration === 600);
      const cancels = (it) => it.method === "notifications/cancelled" && it.params.requestId === id;
      await until(t, () => received().some(cancels));
      assert.equal(textOf(await merged.call("all__echo", { message: "on" })), "Echo: on");
    });
  });
}

/** A result without the fields that only the new era has. */
function withoutEra({ resultType: _type, _meta, ...result }) {
  const { "io.modelcontextprotocol/serverInfo": _info, ...meta } = _meta ?? {};
  return Object.keys(meta).length > 0 ? { ...result, _meta: meta } : result;
}
