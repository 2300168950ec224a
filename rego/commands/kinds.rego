# Says whether a word is of a kind: a file that may be read, one of a few words
# such as (show|list), or a match for a pattern in kinds.yaml.
package interlock.commands

_kind_fault(kind, word) := "" if {
	_is_of_kind(kind, word)
} else := sprintf("%s is not %s", [_show(word), _meaning(kind)])

_is_of_kind("text", _)

_is_of_kind("file", "-")

_is_of_kind("file", word) if _readable(word)

_is_of_kind("tree", word) if _readable_tree(trim_suffix(word, "/"))

_is_of_kind(kind, word) if {
	startswith(kind, "(")
	word in split(trim(kind, "()"), "|")
}

_is_of_kind(kind, word) if {
	definition := _kind(kind)
	_matches(definition.pattern, word)
	not _is_excepted(definition, word)
}

_is_excepted(definition, word) if _matches(definition.except, word)

_matches(pattern, word) if regex.match(concat("", ["^(?:", _expand(pattern), ")$"]), word)

_kind(name) := definition if {
	definition := data.commands.kinds[name]
} else := data.commands.site.kinds[name]

_meaning(kind) := means if {
	means := _kind(trim_right(kind, "?.")).means
} else := replace(trim(kind, "()"), "|", " or ")

# A pattern may name <<fragments>>, which may name others, five deep.
_expand(pattern) := _fill(_fill(_fill(_fill(_fill(pattern))))) if {
	contains(pattern, "<<")
} else := pattern

_fill(pattern) := strings.replace_n(_fragments, pattern)

_fragments[concat("", ["<<", name, ">>"])] := concat("", ["(?:", pattern, ")"]) if {
	some name, pattern in data.commands.fragments
}
