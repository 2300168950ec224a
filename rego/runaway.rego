package interlock

review contains {"rule": "runaway", "message": "This agent has made over 30 unapproved changes in an hour."} if {
	input.risk == "write"
	input.agent.recent_changes > 30
}
