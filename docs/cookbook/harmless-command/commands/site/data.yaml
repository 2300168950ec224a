# `shopctl status` and `shopctl queues`, each with or without --json, and nothing else.
programs:
  shopctl:
    forms:
      - commands: [status, queues]
        flags: --json
