# What a server of the old era cannot express to a client of the new one.
server:
  # Its era has no error for a missing capability. Its question is refused, and the tool says so.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # This wants the question to be named `user_name`. Questions have no names in the old era.
  - input-required-result-basic-elicitation
  # It cannot ask for roots, which pegboard does not declare.
  - input-required-result-basic-list-roots
  # The same, and its questions arrive one by one.
  - input-required-result-multiple-input-requests
