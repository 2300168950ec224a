package interlock.stock_test

import data.interlock.fixture

test_a_command_is_reviewed_with_its_objections_and_a_grant if {
	data.interlock.review == {{"rule": "exec", "message": "This command is not proved harmless: a; b.", "grant": "30m"}}
		with input as fixture.command(["reboot"], {})
		with data.interlock.commands.objections as {"b", "a"}
}

test_an_exec_with_no_command_is_reviewed if {
	fixture.decide(fixture.step("guest.monitor", {"risk": "exec"})) == {"effect": "review", "rules": {"exec"}}
}
