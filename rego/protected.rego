package interlock

# This goes by risk and not by is_read, so it refuses harmless commands too. It
# ignores guest_tags, since a node's power is judged once for each guest on it.
deny contains {"rule": "protected", "message": _protected_message} if {
	not input.risk in {"read", "write"}
	input.action != "guest.migrate"
	some tag in input.target.tags
	lower(tag) == "protected"
}

_protected_message := "The target is tagged protected: only reads, harmless additions and migration are permitted."
