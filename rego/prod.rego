package interlock

review contains {"rule": "prod", "message": "A change to production needs approval."} if {
	input.risk == "write"
	_in_production
}

review contains {"rule": "prod", "message": "A risky change to production needs two people.", "approvals": 2} if {
	not is_read
	input.risk != "write"
	_in_production
}

_in_production if {
	some tag in array.concat(input.target.tags, input.target.guest_tags)
	lower(tag) in {"prod", "protected"}
}
