# Says whose contents may be shown, for commands and file reads alike.
package interlock.commands

_readable(path) if {
	_is_plain_path(path)
	regex.match(_readable_pattern, path)
	_is_public(path)
}

# No wildcard reaches a hidden file, but the list may name one.
_readable(path) if {
	contains(path, "/.")
	not contains(path, "*")
	path in _paths("readable")
	_is_public(path)
}

# A directory may be searched if all below it is readable.
_readable_tree(path) if {
	_is_plain_path(path)
	regex.match(_pattern(_paths("trees")), path)
	_is_public(path)
	_is_public(concat("", [path, "/x"]))
	not _holds_private(path)
}

# Absolute, with one spelling: no //, no . or .., and no hidden file or glob.
_is_plain_path(path) if regex.match(`^(/[\w@:+,=%-][\w@:+,=%.-]*)+$`, path)

# Undefined, and so closed, if the private list is malformed.
_is_public(path) if regex.match(_private_pattern, path) == false

# Whether an absolute entry of the private list could match below the directory.
_holds_private(directory) if {
	some entry in _paths("private")
	startswith(entry, "/")
	parts := array.slice(split(entry, "/"), 0, count(split(directory, "/")))
	regex.match(_pattern([concat("/", parts)]), directory)
}

_readable_pattern := _pattern(_paths("readable"))

_private_pattern := _pattern(_paths("private"))

_paths(list) := array.concat(data.commands.paths[list], _site_paths(list))

default _site_paths(_) := []

_site_paths(list) := data.commands.site.paths[list]

# One regular expression for a whole list: * stays within a name, ** does not.
_pattern(entries) := concat("", ["^(?:", replace(escaped, "[^/]*[^/]*", ".*"), ")$"]) if {
	escaped := strings.replace_n(
		{
			"\n": "|", "*": "[^/]*", ".": `\.`, "+": `\+`, "?": `\?`, "(": `\(`, ")": `\)`, "[": `\[`, "]": `\]`,
			"{": `\{`, "}": `\}`, "|": `\|`, "^": `\^`, "$": `\$`, `\`: `\\`,
		},
		concat("\n", entries),
	)
}
