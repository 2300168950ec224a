# Any entry in deny refuses a step. Otherwise each entry in review that waive
# does not name must be satisfied. Otherwise an entry in allow lets it run.
#
# A package may have only one annotation, so this one's is left to its users.
package interlock

import data.interlock.commands

allow contains {"rule": "read", "message": "Reads change nothing."} if input.risk == "read"

allow contains {"rule": "read-only-command", "message": "It is proved to change nothing and show no secret."} if {
	_proved_harmless
}

# METADATA
# description: The step is a read, or a command or file read that is proved harmless.
# scope: document
# entrypoint: true
default is_read := false

is_read if input.risk == "read"

is_read if _proved_harmless

# The proof covers only the text, as a POSIX shell on the configured host reads it.
_proved_harmless if {
	input.risk == "exec"
	input.command.stdin_size == 0
	input.command.foreign == false
	input.command.address == ""
	commands.harmless == true
}

_proved_harmless if {
	input.action == "file.read"
	commands.readable_file == true
}
