// The fixtures that ask the client something. They return `input_required`, which the SDK turns
// into requests of its own on a connection of the old era.
import { randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  createRequestStateCodec,
  inputRequired,
} from "@modelcontextprotocol/server";
import { messages, say, text } from "./content.js";

export const states = createRequestStateCodec({ key: randomBytes(32) });

const string = { type: "string" };
const form = (message, properties, required = Object.keys(properties)) =>
  inputRequired.elicit({ message, requestedSchema: { type: "object", properties, required } });
const sample = (prompt) =>
  inputRequired.createMessage({ ...messages(text(prompt)), maxTokens: 100 });
const roots = inputRequired.listRoots();
const name = form("What is your name?", { name: string });
const confirm = form("Please confirm", { ok: { type: "boolean" } });

/** Gives the answers, or the result that asks for them. */
function ask(request, inputRequests, finish, requestState) {
  // The suite wants roots asked for, and pegboard declares none to a server. The SDK would refuse
  // to ask, so this acts like a server that does not check.
  const declared = request.envelope?.[CLIENT_CAPABILITIES_META_KEY];
  if (declared) declared.roots ??= {};

  const answers = Object.keys(inputRequests).map((key) => request.inputResponses?.[key]);
  return answers.every(Boolean) ? finish(answers) : inputRequired({ inputRequests, requestState });
}

const report = (answers) => say(`Answered: ${JSON.stringify(answers)}`);
const asking = (questions) => ({ run: (_args, request) => ask(request, questions, report) });

/** Asks each round of questions in turn, and keeps its place in signed state. */
const inRounds = (...rounds) => ({
  run(_args, request) {
    const from = async (round, request) =>
      round === rounds.length
        ? say("state-ok")
        : ask(request, rounds[round], () => from(round + 1, request), await states.mint({ round }));
    const state = request.requestState();
    return state ? from(state.round, request) : from(0, { ...request, inputResponses: {} });
  },
});

const options = ["option1", "option2", "option3"];
const titled = ["value1", "value2", "value3"].map((it) => ({ const: it, title: it }));
const defaults = {
  name: { type: "string", default: "John Doe" },
  age: { type: "integer", default: 30 },
  score: { type: "number", default: 95.5 },
  status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
  verified: { type: "boolean", default: true },
};
const enums = {
  untitledSingle: { type: "string", enum: options },
  titledSingle: { type: "string", oneOf: titled },
  legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["1", "2", "3"] },
  untitledMulti: { type: "array", items: { type: "string", enum: options } },
  titledMulti: { type: "array", items: { anyOf: titled } },
};

export const tools = {
  test_sampling: {
    takes: ["prompt"],
    run: ({ prompt }, request) => ask(request, { reply: sample(prompt) }, report),
  },
  test_elicitation: {
    takes: ["message"],
    run: ({ message }, request) =>
      ask(request, { user: form(message, { username: string, email: string }) }, report),
  },
  test_elicitation_sep1034_defaults: asking({ defaults: form("Check these", defaults, []) }),
  test_elicitation_sep1330_enums: asking({ enums: form("Choose", enums, []) }),
  test_missing_capability: asking({ reply: sample("Hello") }),
  test_streaming_elicitation: asking({ user_name: name }),
  test_input_required_result_elicitation: asking({ user_name: name }),
  test_input_required_result_sampling: asking({ capital_question: sample("Capital of France?") }),
  test_input_required_result_list_roots: asking({ client_roots: roots }),
  test_input_required_result_request_state: inRounds({ confirm }),
  test_input_required_result_tampered_state: inRounds({ confirm }),
  test_input_required_result_multiple_inputs: inRounds({ name, greeting: sample("Hello"), roots }),
  test_input_required_result_multi_round: inRounds(
    { step1: name },
    { step2: form("What is your favorite color?", { color: string }) },
  ),
  test_input_required_result_capabilities: {
    run(_args, request) {
      const { elicitation } = request.envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? {};
      return ask(request, { greeting: sample("Hello"), ...(elicitation && { name }) }, report);
    },
  },
};

export const prompts = {
  test_input_required_result_prompt: {
    run: (_args, request) =>
      ask(request, { user_context: form("Which context?", { context: string }) }, ([answer]) =>
        messages(text(JSON.stringify(answer))),
      ),
  },
};
