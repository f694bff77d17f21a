// The fixtures that answer without asking the client anything. `takes` names string arguments.
import { setTimeout as sleep } from "node:timers/promises";
import { ResourceNotFoundError } from "@modelcontextprotocol/server";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
const SILENCE = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==";

export const text = (text) => ({ type: "text", text });
export const say = (words) => ({ content: [text(words)] });
export const messages = (...parts) => ({
  messages: parts.map((content) => ({ role: "user", content })),
});
const image = { type: "image", mimeType: "image/png", data: PIXEL };
const embedded = (uri, text) => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text },
});
const returning = (...content) => ({ run: () => ({ content }) });

/** The pauses keep a client from seeing the result in the same read as a notification. */
const stepping = (steps, report) => ({
  async run(_args, request) {
    for (const step of steps) {
      await report(step, request);
      await sleep(50);
    }
    return say("Done.");
  },
});
const log = (line, request) => request.log("info", line);

export const tools = {
  test_simple_text: returning(text("This is a simple text response for testing.")),
  test_image_content: returning(image),
  test_audio_content: returning({ type: "audio", mimeType: "audio/wav", data: SILENCE }),
  test_embedded_resource: returning(embedded("test://embedded-resource", "Embedded.")),
  test_multiple_content_types: returning(text("Mixed:"), image, embedded("test://mixed", "Mixed.")),
  test_error_handling: { run: () => ({ ...say("This tool always fails."), isError: true }) },
  test_tool_with_logging: stepping(["Started", "Working", "Finished"], log),
  test_logging_tool: stepping(["Working"], log),
  test_tool_with_progress: stepping([0, 50, 100], (progress, { _meta, notify }) => {
    const params = { progressToken: _meta?.progressToken, progress, total: 100 };
    if (params.progressToken === undefined) return;
    return notify({ method: "notifications/progress", params });
  }),
};

export const prompts = {
  test_simple_prompt: { run: () => messages(text("This is a simple prompt for testing.")) },
  test_prompt_with_arguments: {
    takes: ["arg1", "arg2"],
    run: ({ arg1, arg2 }) => messages(text(`arg1='${arg1}', arg2='${arg2}'`)),
  },
  test_prompt_with_embedded_resource: {
    takes: ["resourceUri"],
    run: ({ resourceUri }) => messages(embedded(resourceUri, "Embedded."), text("Read this.")),
  },
  test_prompt_with_image: { run: () => messages(image, text("Describe this.")) },
};

const contents = {
  "test://static-text": { mimeType: "text/plain", text: "A static text." },
  "test://static-binary": { mimeType: "image/png", blob: PIXEL },
  "test://watched-resource": { mimeType: "text/plain", text: "A watched text." },
};

export const resources = Object.keys(contents).map((uri) => ({ uri, name: uri, description: uri }));
export const resourceTemplates = [{ uriTemplate: "test://template/{id}/data", name: "data" }];

export function read(uri) {
  const id = uri.match(/^test:\/\/template\/(.+)\/data$/)?.[1];
  if (id) return { uri, mimeType: "application/json", text: JSON.stringify({ id }) };
  if (!contents[uri]) throw new ResourceNotFoundError(uri);
  return { uri, ...contents[uri] };
}
