package interlock.stock_test

import data.interlock.fixture

test_a_write_is_allowed if fixture.decide(fixture.step("guest.start", {})) == {"effect": "allow", "rules": {"write"}}
