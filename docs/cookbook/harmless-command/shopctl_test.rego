package interlock_test

import data.interlock.fixture

test_only_the_listed_uses_are_harmless[text] if {
	some text, effect in {
		"shopctl status": "allow",
		"shopctl queues --json": "allow",
		"shopctl status --repair": "review",
		"shopctl purge": "review",
	}
	fixture.decide(fixture.command(split(text, " "), {})).effect == effect
}
