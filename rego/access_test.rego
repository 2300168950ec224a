package interlock.stock_test

import data.interlock.fixture

test_access_is_reviewed[action] if {
	some action in ["guest.console", "file.read"]
	fixture.decide(fixture.step(action, {})) == {"effect": "review", "rules": {"access"}}
}
