package interlock

# The stock rule asks for two people, and a request that nobody could satisfy is denied.
waive contains "prod"

review contains {"rule": "lab-prod", "message": "This touches production."} if {
	not is_read
	some tag in array.concat(input.target.tags, input.target.guest_tags)
	lower(tag) in {"prod", "protected"}
}
