// Serves the fixtures on one connection, or for one request.
import { ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import * as content from "./content.js";
import * as questions from "./questions.js";

const tools = { ...content.tools, ...questions.tools };
const prompts = { ...content.prompts, ...questions.prompts };

export function conformantServer(notifier) {
  const capabilities = {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { subscribe: true },
    completions: {},
    logging: {},
  };
  const server = new Server(
    { name: "conformant", version: "1" },
    { capabilities, requestState: { verify: questions.states.verify } },
  );
  const notify = notifier ?? {
    toolsChanged: () => server.sendToolListChanged(),
    promptsChanged: () => server.sendPromptListChanged(),
  };
  const run = (entries, { name, arguments: args = {} }, context) => {
    if (!entries[name]) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `no ${name}`);
    return entries[name].run(args, context.mcpReq, notify);
  };
  const handlers = {
    "tools/list": () => ({ tools: Object.entries(tools).map(listedTool) }),
    "tools/call": (params, context) => run(tools, params, context),
    "prompts/list": () => ({ prompts: Object.entries(prompts).map(listedPrompt) }),
    "prompts/get": (params, context) => run(prompts, params, context),
    "resources/list": () => ({ resources: content.resources }),
    "resources/templates/list": () => ({ resourceTemplates: content.resourceTemplates }),
    "resources/read": ({ uri }) => ({ contents: [content.read(uri)] }),
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "completion/complete": ({ argument }) => ({
      completion: { values: ["paris", "park"].filter((it) => it.startsWith(argument.value)) },
    }),
  };
  for (const [method, handle] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params }, context) => handle(params, context));
  }
  return server;
}

// A gateway passes `list_changed` on only if the list is different, so these really change it.
tools.test_trigger_tool_change = {
  async run(_args, _request, notify) {
    tools[`added_${Object.keys(tools).length}`] = tools.test_simple_text;
    await notify.toolsChanged();
    return content.say("Added a tool.");
  },
};
tools.test_trigger_prompt_change = {
  async run(_args, _request, notify) {
    prompts[`added_${Object.keys(prompts).length}`] = prompts.test_simple_prompt;
    await notify.promptsChanged();
    return content.say("Added a prompt.");
  },
};

function listedTool([name, { takes = [] }]) {
  const properties = Object.fromEntries(takes.map((it) => [it, { type: "string" }]));
  return { name, description: name, inputSchema: { type: "object", properties, required: takes } };
}

function listedPrompt([name, { takes = [] }]) {
  return { name, description: name, arguments: takes.map((name) => ({ name, required: true })) };
}
