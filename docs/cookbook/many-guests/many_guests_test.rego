package interlock_test

import data.interlock.fixture

test_five_guests_pass if fixture.decide(fixture.step("guest.start", {"change": {"guests": 5}})).effect == "allow"

test_six_guests_need_two_people if {
	reviews := data.interlock.review with input as fixture.step("guest.start", {"change": {"guests": 6}})
	[[review.rule, review.approvals] | some review in reviews] == [["many-guests", 2]]
}
