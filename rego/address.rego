package interlock

# This review offers no grant, since a grant would cover every other address too.
review contains {"rule": "address", "message": "The command goes to another address than the host's own."} if {
	input.command.address != ""
}
