# Finds the ways in which a program may be used. A command is harmless if one
# of them has no fault with its arguments.
package interlock.commands

_program_objections(command) := objections_to_use if {
	name := _program_name(command.program)
	not _withdrawn(name)
	entries := _entries(name)
	entries != []
	objections_to_use := [concat(": ", [name, fault]) | some fault in _fewest_faults(entries, command)]
} else := [sprintf("%s is not a program that is known to be harmless", [_show(command.program)])]

_program_name(program) := program if {
	not contains(program, "/")
} else := name if {
	some directory in ["/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/"]
	startswith(program, directory)
	name := trim_prefix(program, directory)
}

_withdrawn(name) if name in data.commands.site.withdrawn

_entries(name) := array.concat(
	[entry | entry := data.commands.programs[name]],
	[entry | entry := data.commands.site.programs[name]],
)

# The faults of the form that fits best. Where a subcommand was recognised, its
# faults say more than those of the bare program.
_fewest_faults(entries, command) := [] if {
	some entry in entries
	some [form, subcommand] in _forms(entry, command.args)
	_faults(entry, form, subcommand, command) == []
} else := min(attempts)[2] if {
	attempts := [[subcommand.start - subcommand.end, count(faults), faults] |
		some entry in entries
		some [form, subcommand] in _forms(entry, command.args)
		faults := _faults(entry, form, subcommand, command)
	]
	attempts != []
} else := [sprintf("%s is not a use that is known to be harmless", [_show(concat(" ", command.args))])] if {
	command.args != []
} else := ["it is harmless only with certain subcommands"]

# Each form that applies, with the span of the arguments that its subcommand takes.
_forms(entry, _) := [[{}, {"start": 0, "end": 0}]] if not entry.forms

_forms(entry, args) := array.concat(with_subcommand, without) if {
	entry.forms
	spans := _spans(entry, args)
	with_subcommand := [[form, span] |
		some form in entry.forms
		commands := form.commands
		some words, span in spans
		words in commands
	]
	without := [[form, {"start": 0, "end": 0}] |
		some form in entry.forms
		not form.commands
	]
}

# A subcommand is up to four words in a row, after nothing but the program's own options.
_spans(entry, args) := {concat(" ", words): {"start": start, "end": start + n} |
	some n in [1, 2, 3, 4]
	start + n <= count(args)
	words := array.slice(args, start, start + n)
	not contains(concat("", words), " ")
} if {
	_has_subcommands(entry)
	start := _first_operand(entry, args)
} else := {}

_first_operand(entry, args) := 0 if {
	not _is_option(args[0])
} else := min([i |
	some i, token in _tokens(_grammar(entry, {}), args)
	token.operand
])

_has_subcommands(entry) if entry.forms[_].commands

# A misspelt key could drop a restriction, so it makes the form unusable.
_faults(entry, form, subcommand, command) := faults if {
	object.remove(entry, ["style", "flags", "options", "optional", "operands", "requires", "forms"]) == {}
	object.remove(form, ["commands", "flags", "options", "optional", "operands", "requires"]) == {}
	faults := _argument_faults(
		object.union(object.filter(entry, ["operands", "requires"]), form),
		_form_tokens(entry, form, subcommand, command.args),
		command.globs,
	)
} else := ["its entry in the allow-list is malformed"]

_form_tokens(_, _, _, []) := []

_form_tokens(entry, form, subcommand, args) := _tokens(_grammar(entry, form), rest) if {
	args != []
	subcommand.start == 0
	rest := array.slice(args, subcommand.end, count(args))
}

_form_tokens(entry, form, subcommand, args) := array.concat(before, after) if {
	subcommand.start > 0
	before := _tokens(_grammar(entry, {}), array.slice(args, 0, subcommand.start))
	after := _tokens(_grammar(entry, form), array.slice(args, subcommand.end, count(args)))
}
