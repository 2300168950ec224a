package interlock.stock_test

import data.interlock.fixture

test_a_backup_is_reviewed if {
	fixture.decide(fixture.step("backup.create", {})) == {"effect": "review", "rules": {"backup"}}
}
