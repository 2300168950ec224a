package interlock.stock_test

import data.interlock.fixture

test_production_needs_people[name] if {
	some name, [action, target, want] in {
		"write": ["guest.start", {"tags": ["web", "prod"]}, [1]],
		"destructive": ["guest.stop", {"tags": ["prod"]}, [2]],
		"exec": ["guest.exec", {"tags": ["prod"]}, [2]],
		"access": ["guest.console", {"tags": ["prod"]}, [2]],
		"protected": ["guest.migrate", {"tags": ["protected"]}, [2]],
		"capitals": ["guest.stop", {"tags": ["Prod"]}, [2]],
		"node": ["node.config", {"kind": "node", "guest_tags": ["protected"]}, [2]],
		"read": ["guest.read", {"tags": ["prod"]}, []],
		"another tag": ["guest.stop", {"tags": ["preprod"]}, []],
	}
	reviews := data.interlock.review with input as fixture.step(action, {"target": target})
	want == [object.get(review, "approvals", 1) | some review in reviews; review.rule == "prod"]
}

test_a_harmless_command_is_a_read_in_production if {
	fixture.decide(fixture.command(["uptime"], {"target": {"tags": ["prod"]}})).effect == "allow"
}
