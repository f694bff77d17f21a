import { plugin, string, tool } from "./pegboard/index.js";

const greet = tool(
  {
    name: "greet",
    description: "Greets someone by name.",
    input: { name: string("Who to greet") },
    readOnly: true,
  },
  ({ name }) => `Hello, ${name}!`,
);

export default plugin({ tools: [greet] });
