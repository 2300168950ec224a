package interlock_test

import data.interlock.fixture

mine := {"created_by": "assistant", "created_at": "2027-01-04T12:00:01Z"}

test_an_agent_is_free_with_its_new_guest[action] if {
	some action in ["guest.delete", "guest.exec", "guest.console"]
	fixture.decide(fixture.step(action, {"target": mine})) == {"effect": "allow", "rules": {"own-guest"}}
}

test_the_freedom_has_limits[name] if {
	some name, [action, target] in {
		"a day old": ["guest.delete", {"created_at": "2027-01-04T12:00:00Z"}],
		"another agent's": ["guest.delete", {"created_by": "builder"}],
		"made elsewhere": ["guest.delete", {"created_by": "", "created_at": ""}],
		"production": ["guest.delete", {"tags": ["prod"]}],
		"configuration": ["guest.config", {}],
	}
	fixture.decide(fixture.step(action, {"target": object.union(mine, target)})).effect == "review"
}
