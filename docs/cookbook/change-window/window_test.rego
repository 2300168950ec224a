package interlock_test

import data.interlock.fixture

test_the_window_follows_berlin[name] if {
	some name, [now, effect] in {
		"winter, 08:59": ["2027-01-05T07:59:00Z", "deny"],
		"winter, 09:00": ["2027-01-05T08:00:00Z", "review"],
		"winter, 16:30": ["2027-01-05T15:30:00Z", "review"],
		"summer, 17:30": ["2027-07-06T15:30:00Z", "deny"],
		"Friday": ["2027-01-08T12:00:00Z", "deny"],
	}
	fixture.decide(fixture.step("guest.stop", {"now": now, "target": {"tags": ["prod"]}})).effect == effect
}

test_reads_pass_at_night if {
	step := fixture.step("guest.read", {"now": "2027-01-05T02:00:00Z", "target": {"tags": ["prod"]}})
	fixture.decide(step).effect == "allow"
}
