# A slip in the YAML closes an entry silently, so the stock data is checked here.
package interlock.commands_data_test

_parts contains [name, entry] if some name, entry in data.commands.programs

_parts contains [name, form] if {
	some name, entry in data.commands.programs
	some form in entry.forms
}

_kinds contains kind if {
	some [_, part] in _parts
	some key in ["options", "optional"]
	some kind, _ in part[key]
}

_kinds contains trim_right(slot, "?.") if {
	some [_, part] in _parts
	some slot in split(part.operands, " ")
}

_types := {
	"style": "string", "flags": "string", "operands": "string", "options": "object", "optional": "object",
	"requires": "array", "commands": "array", "forms": "array",
}

test_keys_have_their_types if {
	wrong := {[name, key] |
		some [name, part] in _parts
		some key, value in part
		type_name(value) != object.get(_types, key, "")
	}
	wrong == set()
}

# YAML reads a bare n, on or -1 as something else.
test_lists_hold_strings if {
	wrong := {[name, word] |
		some [name, part] in _parts
		some key in ["commands", "requires"]
		some word in part[key]
		not is_string(word)
	}
	wrong == set()
}

test_kinds_are_defined if {
	named := {kind | some kind in _kinds; not startswith(kind, "(")}
	named == object.keys(data.commands.kinds)
}

# Such an option would be read as the flag, and its value as an operand.
test_no_flag_also_takes_a_value if {
	clashes := {[name, option] |
		some [name, part] in _parts
		some names in part.options
		some option in split(names, " ")
		some flags in [object.get(part, "flags", ""), object.get(data.commands.programs[name], "flags", "")]
		option in split(flags, " ")
	}
	clashes == set()
}
