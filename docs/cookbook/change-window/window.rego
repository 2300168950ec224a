package interlock

deny contains {"rule": "change-window", "message": "Production changes Mon-Thu, 09:00-17:00 Berlin time."} if {
	not is_read
	"prod" in array.concat(input.target.tags, input.target.guest_tags)
	not in_change_window
}

in_change_window if {
	local_time := [time.parse_rfc3339_ns(input.now), "Europe/Berlin"]
	time.weekday(local_time) in {"Monday", "Tuesday", "Wednesday", "Thursday"}
	[hour, _, _] := time.clock(local_time)
	hour >= 9
	hour < 17
}
