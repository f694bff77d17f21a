// A scripted Messages API on loopback, for the real Claude Code to talk to.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { defer } from "./processes.js";

/** What each reply claims to have used. */
export const usage = {
  input_tokens: 100,
  cache_creation_input_tokens: 20,
  cache_read_input_tokens: 3,
  output_tokens: 7,
};

/** A reply that says something and then calls a tool. */
export const calls = (name, input = {}) => ({ text: `Calling ${name}.`, name, input });
export const says = (text) => ({ text });
export const refuses = (status, type, message) => ({ status, error: { type, message } });

/**
 * Gives each request the next of `api.replies`, which may be a function that gives one. The last
 * is repeated. `api.requests` holds the bodies, and `api.results` what each call returned.
 */
export async function startAnthropic(t, replies = []) {
  const api = { replies, requests: [], results: [] };
  const server = createServer(async (request, response) => {
    if (new URL(request.url, api.url).pathname !== "/v1/messages") {
      return response.writeHead(404).end();
    }
    const body = await json(request);
    // Claude Code also asks on the side, without tools, such as for a title.
    const reply = body.tools?.length ? await nextReply(api, body) : says("Aside.");
    if (reply.error) {
      response.writeHead(reply.status, { "content-type": "application/json" });
      return response.end(JSON.stringify({ type: "error", error: reply.error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of eventsOf(reply, body.model, api.requests.length)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  api.url = `http://127.0.0.1:${server.address().port}`;
  return api;
}

function nextReply(api, body) {
  const blocks = body.messages.flatMap(({ content }) => content);
  const result = blocks.find((it) => it.tool_use_id === `toolu_${api.requests.length}`);
  if (result) {
    const { content = "", is_error: isError = false } = result;
    const text = Array.isArray(content) ? content.map((it) => it.text).join("\n") : content;
    api.results.push({ text, isError });
  }
  api.requests.push(body);
  const reply = api.replies.length > 1 ? api.replies.shift() : api.replies[0];
  return typeof reply === "function" ? reply(body) : reply;
}

function* eventsOf({ text, name, input }, model, number) {
  const message = { id: `msg_${number}`, type: "message", role: "assistant", model, content: [] };
  yield { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 } } };
  yield* blockEvents(0, { type: "text", text: "" }, { type: "text_delta", text });
  if (name) {
    const delta = { type: "input_json_delta", partial_json: JSON.stringify(input) };
    yield* blockEvents(1, { type: "tool_use", id: `toolu_${number}`, name, input: {} }, delta);
  }
  yield { type: "message_delta", delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage };
  yield { type: "message_stop" };
}

function* blockEvents(index, block, delta) {
  yield { type: "content_block_start", index, content_block: block };
  yield { type: "content_block_delta", index, delta };
  yield { type: "content_block_stop", index };
}
