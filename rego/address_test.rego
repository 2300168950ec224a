package interlock.stock_test

import data.interlock.fixture

test_another_address_has_a_review_with_no_grant[program] if {
	some program in ["uptime", "reboot"]
	reviews := data.interlock.review with input as fixture.command([program], {"command": {"address": "10.0.0.9"}})
	{[review.rule, object.get(review, "grant", "")] | some review in reviews} == {["address", ""], ["exec", "30m"]}
}
