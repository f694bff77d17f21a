# What the plugin contract cannot express.
server:
  # What a plugin prints goes to `pegboard logs`, not to the client.
  - tools-call-with-logging
  # A plugin can ask the user, but not the client's model.
  - tools-call-sampling
  # A plugin cannot announce a change, so clients cannot subscribe to its resources.
  - resources-subscribe
  - resources-unsubscribe
