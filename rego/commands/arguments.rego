# Holds tokens to a form. Whatever is not positively accepted is a fault.
package interlock.commands

_argument_faults(form, tokens, globs) := [] if {
	tokens == []
	object.filter(form, ["operands", "requires"]) == {}
} else := unknown if {
	# After an unknown option nobody knows which words are operands, so only it is named.
	unknown := [sprintf("the option %s is not known to be harmless", [_show(token.unknown)]) | some token in tokens]
	unknown != []
} else := faults if {
	operands := [token.word |
		some token in tokens
		token.operand
	]
	slots := [slot |
		some slot in split(object.get(form, "operands", ""), " ")
		slot != ""
	]
	faults := array.flatten([
		_option_faults(tokens, globs),
		_operand_faults(slots, operands, globs),
		_unmet(object.get(form, "requires", []), tokens),
		_late_values(slots, tokens),
	])
}

_option_faults(tokens, globs) := [fault |
	some i, token in tokens
	not token.operand
	fault := _option_fault(token, i == (count(tokens) - 1), token.word in globs)
	fault != ""
]

default _option_fault(_, _, _) := "an option cannot be judged"

_option_fault(token, last, is_glob) := _glob_fault(token.word) if {
	is_glob == true
} else := sprintf("%s lacks its value", [_show(token.word)]) if {
	last
	token.wants
} else := "" if {
	not token.kind
} else := sprintf("the value %s could be taken for an option", [_show(token.word)]) if {
	token.detached
	token.kind == "text"
	_is_option(token.word)
} else := _kind_fault(token.kind, token.value)

_operand_faults(slots, operands, globs) := array.concat(wrong, missing) if {
	wrong := [fault |
		some i, word in operands
		fault := _operand_fault(slots, i, word, word in globs)
		fault != ""
	]
	missing := [sprintf("it is harmless only with a further operand: %s", [_meaning(slot)]) |
		some slot in array.slice(slots, count(operands), count(slots))
		not endswith(slot, "?")
		not endswith(slot, "...")
	]
}

default _operand_fault(_, _, _, _) := "an operand cannot be judged"

_operand_fault(slots, i, word, is_glob) := sprintf("%s is not known to be harmless here", [_show(word)]) if {
	not _slot_kind(slots, i)
} else := _kind_fault(_slot_kind(slots, i), word) if {
	not is_glob
} else := _kind_fault(_slot_kind(slots, i), word) if {
	_kind(_slot_kind(slots, i)).globs == true
	startswith(word, "/")
	not contains(word, "..")
} else := _glob_fault(word)

_slot_kind(slots, i) := trim_right(slots[i], "?.") if {
	i < count(slots)
} else := trim_suffix(last, "...") if {
	last := slots[count(slots) - 1]
	endswith(last, "...")
}

_glob_fault(word) := sprintf(
	"the glob %s passes only under an absolute path, for programs that show just names and sizes",
	[_show(word)],
)

_unmet(requires, tokens) := [sprintf("it is harmless only with %s", [replace(choice, " ", " or ")]) |
	some choice in requires
	not _gives_one(tokens, choice)
] if {
	is_array(requires)
	every choice in requires {
		is_string(choice)
	}
}

_gives_one(tokens, choice) if {
	names := split(choice, " ")
	some token in tokens
	some name in token.names
	name in names
}

# Some programs (mawk, those of the BSDs) stop reading options at the first
# operand. They would open a later option's value as a file.
_late_values(slots, tokens) := [sprintf("%s could be taken for a file; put options first", [_show(token.word)]) |
	some token in array.slice(tokens, first, count(tokens))
	token.detached
	not regex.match(`^[0-9]+$`, token.word)
] if {
	trim_right(slots[count(slots) - 1], "?.") in {"file", "tree"}
	first := min([i |
		some i, token in tokens
		token.operand
	])
} else := []
