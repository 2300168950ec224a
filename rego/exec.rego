package interlock

import data.interlock.commands

review contains {"rule": "exec", "message": _exec_message, "grant": "30m"} if {
	input.risk == "exec"
	not is_read
}

default _exec_message := "This command is not proved harmless."

_exec_message := sprintf("This command is not proved harmless: %s.", [_listed(_exec_objections)]) if {
	_exec_objections != set()
}

_exec_objections contains objection if some objection in commands.objections

_exec_objections contains "it is given input on stdin" if input.command.stdin_size > 0

_exec_objections contains "the machine's shell is not POSIX" if input.command.foreign

# A long script can raise more objections than a card has room for.
_listed(items) := concat("; ", items) if count(items) <= 10

_listed(items) := sprintf("%s; and %d more", [concat("; ", array.slice(sort(items), 0, 10)), count(items) - 10]) if {
	count(items) > 10
}
