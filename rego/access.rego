package interlock

review contains {"rule": "access", "message": "This can reveal a secret or grant entry."} if {
	input.risk == "access"
	not is_read
}
