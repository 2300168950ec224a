team_pools:
  web: [web, web-staging]
  data: [databases]
