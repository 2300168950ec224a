package interlock.stock_test

import data.interlock.fixture

_protected := {"target": {"tags": ["protected"]}}

test_protected_denies[action] if {
	some action in ["guest.delete", "guest.config", "guest.stop", "guest.exec", "guest.console", "file.read"]
	fixture.decide(fixture.step(action, _protected)) == {"effect": "deny", "rules": {"protected"}}
}

test_protected_denies_harmless_commands if {
	fixture.decide(fixture.command(["uptime"], _protected)) == {"effect": "deny", "rules": {"protected"}}
}

test_protected_permits[action] if {
	some action, effect in {"guest.read": "allow", "guest.start": "review", "guest.migrate": "review"}
	fixture.decide(fixture.step(action, _protected)).effect == effect
}

test_a_node_is_not_protected_by_its_guests if {
	step := fixture.step("node.config", {"target": {"kind": "node", "guest_tags": ["protected"]}})
	fixture.decide(step) == {"effect": "review", "rules": {"destructive", "prod"}}
}
