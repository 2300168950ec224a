# METADATA
# title: Harmless commands
# description: Proves a command or a file read harmless, or says which part of it needs review.
package interlock.commands

default harmless := false

harmless if {
	input.command
	count(objections) == 0
}

objections contains sprintf("%s: not a known harmless program", [command.program]) if {
	some command in input.command.parsed.commands
	[command.program, command.args] != ["uptime", []]
}

objections contains "only a bare uptime is known to be harmless" if input.command.text != "uptime"

default readable_file := false

readable_file if input.file.path == "/etc/os-release"
