rules:
  idiomatic:
    # The stock rules share package interlock with an installation's own.
    directory-package-mismatch:
      level: ignore
  imports:
    unresolved-reference:
      # These come from data files, which Regal does not read.
      except-paths:
        - data.commands.**
        - data.team_pools
