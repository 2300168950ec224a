package interlock

review contains {"rule": "destructive", "message": "This can lose data, interrupt service or alter what exists."} if {
	input.risk == "destructive"
}
