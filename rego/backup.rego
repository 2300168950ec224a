package interlock

review contains {"rule": "backup", "message": "A new backup pushes older ones out of retention."} if {
	input.action == "backup.create"
}
