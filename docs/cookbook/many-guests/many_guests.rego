package interlock

review contains {"rule": "many-guests", "message": "A change to over five guests needs two.", "approvals": 2} if {
	not is_read
	input.change.guests > 5
}
