package interlock

import data.interlock.commands

review contains {"rule": "exec", "message": _exec_message, "grant": "30m"} if {
	input.risk == "exec"
	not is_read
}

default _exec_message := "This command is not proved harmless."

_exec_message := sprintf("This command is not proved harmless: %s.", [concat("; ", commands.objections)]) if {
	input.command
	commands.objections != set()
}
