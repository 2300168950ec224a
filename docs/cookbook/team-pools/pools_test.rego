package interlock_test

import data.interlock.fixture

test_a_team_changes_only_its_pools[pool] if {
	some pool, effect in {"web-staging": "allow", "databases": "deny", "": "deny"}
	step := fixture.step("guest.start", {"agent": {"groups": ["web"]}, "target": {"pool": pool}})
	fixture.decide(step).effect == effect
}

test_anyone_may_look if fixture.decide(fixture.step("guest.read", {"target": {"pool": "databases"}})).effect == "allow"
