# Paste this at https://api.slack.com/apps under Create New App, From a manifest.
display_information:
  name: Interlock
  description: Asks people before an AI agent changes infrastructure.
features:
  bot_user:
    display_name: interlock
    always_online: false
  slash_commands:
    - command: /interlock
      description: Stop or resume the changes of AI agents
      usage_hint: freeze all|AGENT [reason], or unfreeze all|AGENT
      should_escape: false
oauth_config:
  scopes:
    bot:
      - chat:write
      - commands
      - channels:history
      - groups:history
      - channels:read
      - groups:read
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
