// Scripted model APIs on loopback: OpenAI's two, and any other whose replies come in one piece.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { defer } from "./processes.js";

/** What each reply claims to have used. */
export const tokens = { input: 100, output: 7 };

export const says = (text) => ({ text, calls: [] });
/** One reply with a call for each `[name, arguments]`. */
export const calls = (...calls) => ({ text: "Calling.", calls });
export const answers = (status, body, headers = {}) => ({ status, body, headers });

/**
 * Gives each request the next of `api.replies`, which may be a function that gives one. The last
 * is repeated. `api.requests` holds each request's body, key, tool names and tool results.
 */
export async function startModel(t, dialect, replies) {
  const api = { replies, requests: [] };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || request.url !== dialect.path) {
      return response.writeHead(404).end();
    }
    const body = await json(request);
    const number = api.requests.push({ body, ...dialect.read(body, request.headers) });
    const next = api.replies.length > 1 ? api.replies.shift() : api.replies[0];
    const reply = typeof next === "function" ? await next() : next;
    const answer = reply.status ? reply : dialect.write(reply, `call_${number}`);
    response.writeHead(answer.status, { "content-type": "application/json", ...answer.headers });
    response.end(typeof answer.body === "string" ? answer.body : JSON.stringify(answer.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  api.url = `http://127.0.0.1:${server.address().port}`;
  return api;
}

const bearer = (headers) => headers.authorization?.replace("Bearer ", "");

export const chatCompletions = {
  path: "/v1/chat/completions",
  read: ({ tools, messages }, headers) => ({
    key: bearer(headers),
    tools: tools.map((tool) => tool.function.name),
    results: messages.filter(({ role }) => role === "tool").map(({ content }) => content),
  }),
  write({ text, calls, ending }, id) {
    const toolCalls = calls.map(([name, input], index) => ({
      id: `${id}_${index}`,
      type: "function",
      function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
    }));
    const message =
      ending === "refused"
        ? { role: "assistant", content: null, refusal: text }
        : { role: "assistant", content: text, tool_calls: toolCalls };
    const reason = ending === "cut" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    const usage = { prompt_tokens: tokens.input, completion_tokens: tokens.output };
    return answers(200, { choices: [{ message, finish_reason: reason }], usage });
  },
};

/** As Codex speaks it. A tool may be `NAMESPACE.NAME`, and its input may be plain text. */
export const responses = {
  path: "/v1/responses",
  read: ({ tools = [], input }, headers) => ({
    key: bearer(headers),
    tools: tools.flatMap((it) => it.tools?.map(({ name }) => `${it.name}.${name}`) ?? it.name),
    results: input
      .filter(({ type }) => type.endsWith("_output"))
      .map(({ output }) => output.map?.((part) => part.text).join("\n") ?? output),
  }),
  write({ text, calls }, id) {
    const items = calls.map(([fullName, input], index) => {
      const [name, namespace] = fullName.split(".").reverse();
      const call = { call_id: `${id}_${index}`, name, namespace };
      return typeof input === "string"
        ? { type: "custom_tool_call", ...call, input }
        : { type: "function_call", ...call, arguments: JSON.stringify(input) };
    });
    items.unshift({ type: "message", role: "assistant", content: [{ type: "output_text", text }] });
    const usage = {
      input_tokens: tokens.input,
      output_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
    };
    const events = [
      { type: "response.created", response: { id } },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id, usage } },
    ];
    const stream = events.map((it) => `event: ${it.type}\ndata: ${JSON.stringify(it)}\n\n`);
    return answers(200, stream.join(""), { "content-type": "text/event-stream" });
  },
};
