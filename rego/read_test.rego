package interlock.stock_test

import data.interlock.fixture

test_a_read_is_allowed if fixture.decide(fixture.step("guest.read", {})) == {"effect": "allow", "rules": {"read"}}

test_a_harmless_command_is_allowed if {
	fixture.decide(fixture.command(["uptime"], {})) == {"effect": "allow", "rules": {"read-only-command"}}
}

test_the_proof_covers_only_the_text[name] if {
	some name, change in {"stdin": {"stdin_size": 1}, "foreign": {"foreign": true}, "address": {"address": "10.0.0.9"}}
	step := fixture.command(["uptime"], {"command": change})

	# Whatever the command rules may say of it.
	data.interlock.is_read == false with input as step with data.interlock.commands.harmless as true
}

test_a_readable_file_is_allowed if {
	step := fixture.step("file.read", {"file": {"path": "/etc/os-release"}})
	fixture.decide(step) == {"effect": "allow", "rules": {"read-only-command"}}
}

test_a_readable_file_is_not_writable if {
	step := fixture.step("file.write", {"file": {"path": "/etc/os-release"}})
	fixture.decide(step) == {"effect": "review", "rules": {"destructive"}}
}
