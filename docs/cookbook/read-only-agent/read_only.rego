package interlock

deny contains {"rule": "read-only-agent", "message": "This agent may only look."} if {
	"observers" in input.agent.groups
	not is_read
}
