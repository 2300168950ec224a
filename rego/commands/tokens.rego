# Reads arguments as the program would. Each becomes a token that holds its
# word and some of these:
#
#   operand      it is no option
#   names        the options that it gives: ["-l", "-n"] for -ln5
#   kind, value  an option's value, and the kind that it must be
#   detached     that value is a word of its own
#   wants        the kind of the value that must follow
#   unknown      the option that is not listed
package interlock.commands

_grammar(entry, form) := {
	"style": object.get(entry, "style", "getopt"),
	"flags": split(concat(" ", [object.get(entry, "flags", ""), object.get(form, "flags", "")]), " "),
	"options": [object.get(entry, "options", {}), object.get(form, "options", {})],
	"optional": [object.get(entry, "optional", {}), object.get(form, "optional", {})],
}

_tokens(grammar, args) := tokens if {
	end := _end_of_options(grammar, args)
	alone := [_read(grammar, word) | some word in array.slice(args, 0, end + 1)]
	tokens := array.concat(
		[_in_place(alone, i) | some i, _ in alone],
		[{"word": word, "operand": true} | some word in array.slice(args, end + 1, count(args))],
	)

	# A word that went missing would go unjudged.
	count(tokens) == count(args)
}

_end_of_options(grammar, args) := -1 if grammar.style == "plain"

else := min([i | some i, "--" in args]) if "--" in args

else := count(args)

# Rego has no loop to carry state along, so a word is a value if the word before
# it, read alone, wants one. That is exact unless the value would itself want a
# value or end the options, and those are refused.
_in_place(alone, i) := alone[i] if {
	not alone[i - 1].wants
} else := {"word": word, "kind": alone[i - 1].wants, "value": word, "detached": true} if {
	word := alone[i].word
	word != "--"
	not alone[i].wants
} else := {"word": alone[i].word, "unknown": alone[i].word}

_read(grammar, word) := {"word": word, "operand": true} if {
	not _is_option(word)
} else := {"word": word, "names": [word]} if {
	_is_flag(grammar, word)
} else := {"word": word, "names": [word], "wants": kind} if {
	kind := _kind_of(grammar.options, word)
} else := {"word": word, "names": [word]} if {
	_kind_of(grammar.optional, word)
} else := _read_long(grammar, word) if {
	startswith(word, "--")
} else := _read_cluster(grammar, word) if {
	grammar.style == "getopt"
	not startswith(word, "--")
} else := {"word": word, "unknown": word}

_is_option(word) if {
	startswith(word, "-")
	word != "-"
}

_is_flag(grammar, word) if {
	word in grammar.flags
	word != "-NUM"
}

_is_flag(grammar, word) if {
	"-NUM" in grammar.flags
	regex.match(`^-[0-9]+$`, word)
}

_kind_of(tables, name) := [kind |
	some table in tables
	some kind, names in table
	contains(names, name)
	name in split(names, " ")
][0]

_read_long(grammar, word) := {"word": word, "names": [name], "kind": kind, "value": substring(word, at + 1, -1)} if {
	at := indexof(word, "=")
	at > 0
	name := substring(word, 0, at)
	kind := _kind_of(array.concat(grammar.options, grammar.optional), name)
}

# A cluster is flags, then at most one option, whose value is the rest of the word.
_read_cluster(grammar, word) := token if {
	names := [concat("", ["-", letter]) | some letter in split(substring(word, 1, 16), "")]
	token := _cluster(grammar, word, names, [i |
		some i, name in names
		not _is_letter_flag(grammar, name)
	])
}

_is_letter_flag(grammar, name) if {
	name in grammar.flags
	name != "--"
}

_cluster(_, word, names, []) := {"word": word, "names": names} if count(word) == count(names) + 1

_cluster(grammar, word, names, others) := object.union(given, _value(grammar, names[at], rest)) if {
	at := others[0]
	given := {"word": word, "names": array.slice(names, 0, at + 1)}
	rest := substring(word, at + 2, -1)
}

_value(grammar, name, rest) := {"kind": kind, "value": rest} if {
	rest != ""
	kind := _kind_of(array.concat(grammar.options, grammar.optional), name)
} else := {"wants": _kind_of(grammar.options, name)} if {
	rest == ""
} else := {} if {
	_kind_of(grammar.optional, name)
} else := {"unknown": name}
