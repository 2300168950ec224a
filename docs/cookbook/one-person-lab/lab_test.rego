package interlock_test

import data.interlock.fixture

test_production_needs_one_person if {
	step := fixture.step("guest.stop", {"target": {"tags": ["prod"]}})
	fixture.decide(step) == {"effect": "review", "rules": {"destructive", "lab-prod"}}
}

test_protected_still_denies if {
	fixture.decide(fixture.step("guest.delete", {"target": {"tags": ["protected"]}})).effect == "deny"
}
