package interlock

waive contains "destructive" if own_new_guest

waive contains "exec" if own_new_guest

waive contains "access" if own_new_guest

allow contains {"rule": "own-guest", "message": "The agent made this guest less than a day ago."} if own_new_guest

own_new_guest if {
	input.action in confined_actions
	input.target.created_by == input.agent.name
	age := time.parse_rfc3339_ns(input.now) - time.parse_rfc3339_ns(input.target.created_at)
	age < time.parse_duration_ns("24h")
}

# Not guest.config or backup.restore, which can bring in another guest's data.
confined_actions := {
	"guest.shutdown", "guest.stop", "guest.reboot", "guest.reset", "guest.resize", "guest.delete",
	"guest.exec", "guest.console", "file.read", "file.write", "snapshot.rollback", "snapshot.delete",
}
