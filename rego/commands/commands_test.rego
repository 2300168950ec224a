package interlock.commands_test

import data.interlock.commands

# The stock list is held to whole command lines by the Go tests, which have a
# parser. These tests give the rules a small program of their own.
_site := {
	"programs": {
		"tool": {
			"flags": "-a -b -NUM -- --all",
			"options": {"number": "-n --lines", "text": "-e"},
			"optional": {"(on|off)": "-c --color"},
			"operands": "file...",
		},
		"ctl": {"options": {"name": "-t"}, "forms": [
			{"commands": ["pool list", "status"], "flags": "-v", "operands": "queue?"},
			{"commands": ["watch"], "options": {"count": "-n"}, "requires": ["-n"]},
			{"commands": ["size"], "operands": "paths paths..."},
			{"commands": ["search"], "operands": "tree"},
		]},
		"words": {"style": "words", "flags": "-a -b -long"},
		"plain": {"style": "plain", "operands": "text..."},
		"typo": {"require": ["-n"]},
		"uptime": {"flags": "--site"},
	},
	"kinds": {"queue": {"means": "a queue", "pattern": "q-<<id>>", "except": "q-secret"}},
	"withdrawn": ["df"],
	"paths": {"readable": ["/srv/a+b/*.log", "/etc/shadow"], "private": ["/var/log/app/*/secret"]},
}

_command(line, extra) := object.union(
	{
		"after": "", "program": words[0], "args": array.slice(words, 1, count(words)),
		"globs": [], "expansions": [], "assignments": [], "redirects": [],
	},
	extra,
) if {
	words := split(line, " ")
}

_of_script(script) := found if {
	parsed := object.union({"commands": [], "constructs": [], "unparsed": ""}, script)

	# regal ignore:with-outside-test-context,external-reference
	found := commands.objections with input.command.parsed as parsed with data.commands.site as _site
}

_of_command(line, extra) := _of_script({"commands": [_command(line, extra)]})

_of(line) := _of_command(line, {})

test_harmless_only_without_objections if {
	parsed := {"commands": [_command("uptime", {})], "constructs": [], "unparsed": ""}
	commands.harmless with input.command.parsed as parsed
	not commands.harmless with input.command.parsed as object.union(parsed, {"constructs": ["a loop"]})
	not commands.harmless with input as {}
	not commands.harmless with input.command as {"text": "uptime"}
}

test_accepts[line] if {
	some line in [
		"tool", "tool -ab -20 --all", "tool -abn5", "tool -an 5", "tool --lines=5", "tool --lines 5 -",
		"tool -c -ac -con --color --color=off", "tool -e x -- /etc/hosts", "tool /etc/hosts -n 5", "/usr/bin/tool",
		"ctl status", "ctl -t x pool list -v -t y q-1", "ctl watch -n3", "ctl search /var/log/nginx/",
		"words -a -long", "plain -x --y", "uptime -p", "uptime --site",
	]
	_of(line) == set()
}

test_names_the_fault[line] if {
	some line, want in {
		"tool -axb": "tool: the option `-x` is not known to be harmless",
		"tool --al": "tool: the option `--al` is not known to be harmless",
		"tool --all=no": "tool: the option `--all=no` is not known to be harmless",
		"tool -NUM": "tool: the option `-N` is not known to be harmless",
		"tool -aaaaaaaaaaaaaaaaax": "tool: the option `-aaaaaaaaaaaaaaaaax` is not known to be harmless",
		"tool -e -e /etc/hosts": "tool: the option `-e` is not known to be harmless",
		"tool -e --": "tool: the option `--` is not known to be harmless",
		"tool -e -x": "tool: the value `-x` could be taken for an option",
		"tool -n": "tool: `-n` lacks its value",
		"tool -nx": "tool: `x` is not a number",
		"tool --color=red": "tool: `red` is not on or off",
		"tool -c on": "tool: `on` is not a file whose contents may be read",
		"tool -- -a": "tool: `-a` is not a file whose contents may be read",
		"tool /etc/hosts -e x": "tool: `x` could be taken for a file; put options first",
		"ctl": "ctl: it is harmless only with certain subcommands",
		"ctl pool": "ctl: `pool` is not a use that is known to be harmless",
		"ctl -t status stop": "ctl: `-t status stop` is not a use that is known to be harmless",
		"ctl -v status": "ctl: the option `-v` is not known to be harmless",
		"ctl status q-1 q-2": "ctl: `q-2` is not known to be harmless here",
		"ctl status q-secret": "ctl: `q-secret` is not a queue",
		"ctl watch": "ctl: it is harmless only with -n",
		"ctl size": "ctl: it is harmless only with a further operand: a path",
		"ctl search /var/log/app": "ctl: `/var/log/app` is not a directory whose whole contents may be read",
		"words -ab": "words: the option `-ab` is not known to be harmless",
		"typo": "typo: its entry in the allow-list is malformed",
		"df": "`df` is not a program that is known to be harmless",
		"/tmp/tool": "`/tmp/tool` is not a program that is known to be harmless",
	}
	_of(line) == {want}
}

test_globs_pass_only_as_absolute_operands if {
	_of_command("ctl size /var/*", {"globs": ["/var/*"]}) == set()
	every line, word in {"ctl size *": "*", "ctl size /a/../*": "/a/../*", "tool /a/*": "/a/*", "tool -e /*": "/*"} {
		some objection in _of_command(line, {"globs": [word]})
		contains(objection, sprintf("the glob `%s`", [word]))
	}
}

test_harmless_redirections[operator] if {
	some operator, target in {"2>": "/dev/null", "2>&": "1", "<": "/etc/hosts"}
	_of_command("tool", {"redirects": [{"operator": operator, "target": target}]}) == set()
}

test_other_redirections[operator] if {
	some operator, target in {">": "/etc/hosts", "&>": "/dev/null", ">&": "x", "<": "/etc/shadow"}
	want := sprintf("the redirection `%s%s` may write a file or read a private one", [operator, target])
	_of_command("tool", {"redirects": [{"operator": operator, "target": target}]}) == {want}
}

test_shell_syntax if {
	_of_command("plain $x", {"expansions": ["$x"]}) == {"`$x` is expanded by the shell, so its value is unknown"}
	_of_command("tool", {"assignments": ["A=b"]}) == {"`A=b` sets a variable"}
	_of_script({"unparsed": "it is too deep"}) == {"it cannot be parsed: it is too deep"}
	_of_script({"constructs": ["a loop"]}) == {"it uses a loop", "it runs no program"}
}

test_limits if {
	_of_command("plain", {"args": ["x" | some _ in numbers.range(1, 250)]}) == {"it has more than 250 words"}
	name := concat("", ["x" | some _ in numbers.range(1, 60)])
	_of(concat("", [name, "y"])) == {sprintf("`%s…` is not a program that is known to be harmless", [name])}
}

test_readable_files[path] if {
	some path in ["/var/log/nginx/access.log", "/etc/os-release", "/proc/12/status", "/srv/a+b/x.log"]
	commands.readable_file with input.file.path as path with data.commands.site as _site
}

test_private_files[path] if {
	some path in [
		"/etc/shadow", "/var/log/../../etc/passwd", "/var/log/.hidden", "/proc/1/environ", "/proc/1/root/status",
		"/etc/pve/priv/token.cfg", "/var/log/tls.key", "/var/log/app/a/secret", "/srv/aab/x.log", "/srv/a+b/c/x.log",
		"var/log/syslog", "/etc/hosts\n", "/var/log/*", "",
	]
	not commands.readable_file with input.file.path as path with data.commands.site as _site
}
