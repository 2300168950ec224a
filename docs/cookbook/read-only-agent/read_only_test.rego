package interlock_test

import data.interlock.fixture

observer := {"agent": {"groups": ["observers"]}}

test_an_observer_cannot_start_a_guest if {
	fixture.decide(fixture.step("guest.start", observer)) == {"effect": "deny", "rules": {"read-only-agent"}}
}

test_an_observer_runs_harmless_commands if fixture.decide(fixture.command(["uptime"], observer)).effect == "allow"

test_others_are_not_bound if fixture.decide(fixture.step("guest.start", {})).effect == "allow"
