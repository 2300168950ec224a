package interlock

review contains {"rule": "snapshot-first", "message": "A snapshot is taken before it runs.", "snapshot": true} if {
	input.action == "guest.exec"
	not is_read
}
