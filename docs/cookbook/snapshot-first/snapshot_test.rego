package interlock_test

import data.interlock.fixture

test_a_command_in_a_guest_takes_a_snapshot if {
	reviews := data.interlock.review with input as fixture.step("guest.exec", {})
	[review.rule | some review in reviews; review.snapshot] == ["snapshot-first"]
}

test_a_harmless_command_does_not if {
	fixture.decide(fixture.command(["uptime"], {"action": "guest.exec"})).effect == "allow"
}
