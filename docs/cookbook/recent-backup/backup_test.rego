package interlock_test

import data.interlock.fixture

test_a_delete_needs_a_recent_backup[last_backup] if {
	some last_backup, effect in {"2027-01-05T02:00:00Z": "review", "2027-01-04T02:00:00Z": "deny", "": "deny"}
	fixture.decide(fixture.step("guest.delete", {"target": {"last_backup": last_backup}})).effect == effect
}
