# METADATA
# title: Harmless commands
# description: |
#   Proves a command or a file read harmless, or says which part of it needs review.
#   These rules know no program: the knowledge is in data.commands (the YAML files here)
#   and in data.commands.site (an installation's own).
package interlock.commands

# METADATA
# description: True if the text of input.command, read by a POSIX shell, is proved harmless.
# entrypoint: true
default harmless := false

harmless if {
	_commands
	count(objections) == 0
}

# METADATA
# description: True if the contents of input.file.path may be shown.
# entrypoint: true
default readable_file := false

readable_file if _readable(input.file.path)

# Judging costs time for each word, so a longer script is left to a person.
_most_words := 250

# A command that is repeated is judged once.
_commands := {command | some command in input.command.parsed.commands} if input.command.parsed.unparsed == ""

_words := sum([size |
	some command in _commands
	size := sum([1, count(command.args), count(command.redirects), count(command.assignments)])
]) if {
	count(_commands) <= _most_words
}

_judgeable if _words <= _most_words

# METADATA
# description: Each part of input.command that needs review, and why.
# scope: document
objections contains sprintf("it cannot be parsed: %s", [substring(input.command.parsed.unparsed, 0, 120)]) if {
	input.command.parsed.unparsed != ""
}

objections contains "it runs no program" if count(_commands) == 0

objections contains sprintf("it has more than %d words", [_most_words]) if {
	_commands
	not _judgeable
}

objections contains sprintf("it uses %s", [construct]) if some construct in input.command.parsed.constructs

objections contains objection if {
	_judgeable
	some command in _commands
	some objection in _command_objections(command)
}

default _command_objections(_) := ["it has a part that cannot be judged"]

_command_objections(command) := [sprintf("%s is expanded by the shell, so its value is unknown", [_show(word)]) |
	some word in command.expansions
] if {
	command.expansions != []
} else := [sprintf("%s sets a variable", [_show(assignment)]) | some assignment in command.assignments] if {
	command.assignments != []
} else := redirects if {
	redirects := [sprintf("the redirection %s may write a file or read a private one", [_show(text)]) |
		some redirect in command.redirects
		not _harmless_redirect(redirect)
		text := concat("", [redirect.operator, redirect.target])
	]
	redirects != []
} else := _program_objections(command)

_harmless_redirect(redirect) if {
	redirect.operator in {">", "1>", "2>", ">>", "2>>", "<"}
	redirect.target == "/dev/null"
}

_harmless_redirect(redirect) if {
	redirect.operator in {">&", "1>&", "2>&"}
	redirect.target in {"1", "2"}
}

_harmless_redirect(redirect) if {
	redirect.operator == "<"
	_readable(redirect.target)
}

_show(word) := concat("", ["`", word, "`"]) if {
	count(word) <= 60
} else := concat("", ["`", substring(word, 0, 60), "…`"])
