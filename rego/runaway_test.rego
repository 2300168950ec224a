package interlock.stock_test

import data.interlock.fixture

test_thirty_changes_pass if {
	fixture.decide(fixture.step("guest.start", {"agent": {"recent_changes": 30}})).effect == "allow"
}

test_the_next_change_is_reviewed if {
	step := fixture.step("guest.start", {"agent": {"recent_changes": 31}})
	fixture.decide(step) == {"effect": "review", "rules": {"runaway"}}
}

test_harmless_commands_go_on if {
	fixture.decide(fixture.command(["uptime"], {"agent": {"recent_changes": 31}})).effect == "allow"
}
