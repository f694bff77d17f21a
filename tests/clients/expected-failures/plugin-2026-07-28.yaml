# What the plugin contract cannot express.
server:
  # These want a tool that needs sampling. A plugin can ask the user, but not the client's model.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  # A plugin's lists are fixed for each build, so no tool can change them.
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  # These want the question to be named `user_name`. The host names a plugin's questions.
  - input-required-result-basic-elicitation
  - input-required-result-ignore-extra-params
  # A plugin cannot ask for roots.
  - input-required-result-basic-list-roots
  # A plugin asks one question at a time, and only of the user.
  - input-required-result-multiple-input-requests
  # Only a plugin's tools can ask, not its prompts.
  - input-required-result-non-tool-request
