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
	before := array.concat([{}], alone)
	tokens := array.concat(
		[_in_place(before[i], token) | some i, token in alone],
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
#
# OPA compares a function's arguments with those of earlier calls, so one that is
# called for each word must not be given the whole list.
_in_place(before, token) := token if {
	not before.wants
} else := {"word": token.word, "kind": before.wants, "value": token.word, "detached": true} if {
	token.word != "--"
	not token.wants
} else := {"word": token.word, "unknown": token.word}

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
_read_cluster(grammar, word) := object.union({"word": word, "names": names}, _tail(grammar, tail)) if {
	letters := substring(word, 1, -1)
	tail := trim_left(letters, _letter_flags(grammar.flags))
	size := count(letters) - count(tail)
	size < 16
	names := split(trim_space(regex.replace(substring(letters, 0, size + 1), `.`, " -$0")), " ")
}

_letter_flags(flags) := regex.replace(concat(" ", flags), `-\S\S+|[- ]`, "")

_tail(_, "") := {}

_tail(grammar, tail) := _value(grammar, concat("", ["-", substring(tail, 0, 1)]), substring(tail, 1, -1)) if tail != ""

_value(grammar, name, rest) := {"kind": kind, "value": rest} if {
	rest != ""
	kind := _kind_of(array.concat(grammar.options, grammar.optional), name)
} else := {"wants": _kind_of(grammar.options, name)} if {
	rest == ""
} else := {} if {
	_kind_of(grammar.optional, name)
} else := {"unknown": name}
