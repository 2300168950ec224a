package interlock.stock_test

import data.interlock.fixture

test_a_delete_is_reviewed if {
	fixture.decide(fixture.step("guest.delete", {})) == {"effect": "review", "rules": {"destructive"}}
}

test_risk_counts_and_not_the_action if {
	step := fixture.step("guest.create", {"risk": "destructive"})
	fixture.decide(step) == {"effect": "review", "rules": {"destructive"}}
}
