package interlock

deny contains {"rule": "team-pools", "message": "The guest is in no pool of this agent's teams."} if {
	not is_read
	input.target.vmid != 0
	not in_own_pool
}

in_own_pool if {
	some team in input.agent.groups
	input.target.pool in data.team_pools[team]
}
