package interlock

deny contains {"rule": "recent-backup", "message": "Back the guest up first: it has no backup from the last day."} if {
	input.action == "guest.delete"
	not recently_backed_up
}

recently_backed_up if {
	input.target.last_backup != ""
	age := time.parse_rfc3339_ns(input.now) - time.parse_rfc3339_ns(input.target.last_backup)
	age <= time.parse_duration_ns("24h")
}
