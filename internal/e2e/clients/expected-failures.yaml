# The checks of the conformance suite that a server with only its own tools cannot pass.
server:
  # These call the suite's fixture tools.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # The SDK answers prompts/list with an empty list. Refusing it would fail the scenario "caching".
  - server-stateless:sep-2575-server-declares-prompts-in-discover
