package interlock

deny contains "no-mkfs" if contains(input.command.text, "mkfs")

review contains {"rule": "databases", "message": "It needs a DBA.", "groups": ["dba"]} if {
	not is_read
	"db" in input.target.tags
}

review contains {"rule": "peer", "message": "It needs a peer.", "exclude_owner": true} if {
	not is_read
	"peer" in input.target.tags
}

review contains {"rule": "snapshot", "message": "It needs a way back.", "snapshot": true, "confirm_in_client": true} if {
	input.action == "guest.stop"
	"snap" in input.target.tags
}

review contains {"rule": "long", "message": "A long plan needs a way back.", "snapshot": true} if {
	input.action == "guest.start"
	input.change.steps > 2
	"snap-if-long" in input.target.tags
}

waive contains "destructive" if input.target.created_by == input.agent.name

allow contains "own-guests" if {
	input.risk == "destructive"
	input.target.created_by == input.agent.name
}
