package approval

import (
	"strings"
	"testing"
	"time"

	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/policy"
)

var (
	noon   = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	people = identity.Roster{
		"owner":  {Name: "owner", Groups: []string{"ops"}, Credential: "1"},
		"ops":    {Name: "ops", Groups: []string{"ops"}, Credential: "2"},
		"dba":    {Name: "dba", Groups: []string{"dba"}, Credential: "3"},
		"lead":   {Name: "lead", Groups: []string{"leads"}, Credential: "4"},
		"mobile": {Name: "mobile", Groups: []string{"mobile"}},
	}
	guest = plan.Target{Kind: plan.KindGuest, Cluster: "lab", VMID: 100, Identity: "first"}
)

func review(edits ...func(*policy.Terms)) policy.Terms {
	terms := policy.Terms{Rule: "rule", Approvals: 1, Expires: policy.Duration(time.Hour), Slack: true}
	for _, edit := range edits {
		edit(&terms)
	}
	return terms
}

func two(t *policy.Terms)        { t.Approvals = 2 }
func notOwner(t *policy.Terms)   { t.ExcludeOwner = true }
func notInSlack(t *policy.Terms) { t.Slack = false }
func glass(t *policy.Terms)      { t.BreakGlass = []string{"leads"} }
func grantable(t *policy.Terms)  { t.Grant = policy.Duration(30 * time.Minute) }
func inClient(t *policy.Terms)   { t.ConfirmInClient = true }

func from(group string) func(*policy.Terms) {
	return func(t *policy.Terms) { t.Groups = []string{group} }
}

func parked(reviews ...policy.Terms) *Request {
	step := Step{Action: plan.GuestExec, Targets: []plan.Target{guest}, Status: Waiting}
	r := &Request{ID: "1", Agent: "assistant", Owner: "owner", Steps: []Step{step}}
	r.Park(reviews, noon)
	return r
}

// vote reads "person [slack] [reject] [glass] [grant] [silent] [late]".
func vote(words string) Vote {
	person, rest, _ := strings.Cut(words, " ")
	has := func(word string) bool { return strings.Contains(rest, word) }
	v := Vote{Person: person, Channel: Page, At: noon, Decision: Approve, Comment: "why", Grant: has("grant"), BreakGlass: has("glass")}
	if has("slack") {
		v.Channel = Slack
	}
	if has("reject") {
		v.Decision = Reject
	}
	if has("silent") {
		v.Comment = ""
	}
	if has("late") {
		v.At = noon.Add(time.Hour)
	}
	return v
}

func TestVotes(t *testing.T) {
	type reviews = []policy.Terms
	for name, test := range map[string]struct {
		reviews reviews
		votes   []string
		last    fault.Code // of the last vote
		want    Status
	}{
		"one is enough":               {reviews{review()}, []string{"dba"}, "", Running},
		"a stranger":                  {reviews{review()}, []string{"assistant"}, fault.Forbidden, Pending},
		"at the deadline":             {reviews{review()}, []string{"dba late"}, fault.TooLate, Pending},
		"after the quorum":            {reviews{review()}, []string{"dba", "ops reject"}, fault.TooLate, Running},
		"one person by two channels":  {reviews{review(two)}, []string{"dba slack", "dba"}, fault.TooLate, Pending},
		"two people":                  {reviews{review(two)}, []string{"dba slack", "ops"}, "", Running},
		"second thoughts":             {reviews{review(two)}, []string{"dba", "dba reject"}, "", Rejected},
		"the wrong group":             {reviews{review(from("dba"))}, []string{"ops"}, fault.Forbidden, Pending},
		"the wrong group cannot veto": {reviews{review(from("dba"))}, []string{"ops reject"}, fault.Forbidden, Pending},
		"the excluded owner":          {reviews{review(notOwner)}, []string{"owner"}, fault.Forbidden, Pending},
		"one vote for two reviews":    {reviews{review(), review(from("dba"))}, []string{"dba"}, "", Running},
		"one review of two":           {reviews{review(), review(from("dba"))}, []string{"ops"}, "", Pending},
		"Slack where it is barred":    {reviews{review(notInSlack)}, []string{"ops slack"}, fault.Forbidden, Pending},
		"Slack, then the page":        {reviews{review(), review(notInSlack)}, []string{"ops slack", "ops"}, "", Running},
		"which is still one person":   {reviews{review(two), review(notInSlack)}, []string{"ops slack", "ops"}, "", Pending},
		"broken glass":                {reviews{review(two, from("ops"), glass)}, []string{"lead glass"}, "", Running},
		"glass after a plain vote":    {reviews{review(two, glass)}, []string{"lead", "lead glass"}, "", Running},
		"glass with no reason":        {reviews{review(two, glass)}, []string{"lead glass silent"}, fault.InvalidArgument, Pending},
		"glass by someone else":       {reviews{review(two, glass)}, []string{"ops glass"}, fault.Forbidden, Pending},
		"glass lifts only its review": {reviews{review(two, glass), review(from("dba"))}, []string{"lead glass"}, "", Pending},
		"a breaker's plain vote":      {reviews{review(from("ops"), glass)}, []string{"lead"}, fault.Forbidden, Pending},
		"a grant that is not offered": {reviews{review(grantable), review()}, []string{"ops grant"}, fault.InvalidArgument, Pending},
	} {
		t.Run(name, func(t *testing.T) {
			r := parked(test.reviews...)
			var err error
			for _, words := range test.votes {
				if err != nil {
					t.Fatalf("an earlier vote: %v", err)
				}
				err = r.Cast(vote(words), people)
			}
			if test.last == "" && err != nil || test.last != "" && !fault.Is(err, test.last) || r.Status != test.want {
				t.Errorf("got %s and %v, want %s and %q", r.Status, err, test.want, test.last)
			}
		})
	}
}

func TestRemovedPersonsVoteCountsNoLonger(t *testing.T) {
	r := parked(review(two))
	if err := r.Cast(vote("ops"), people); err != nil {
		t.Fatal(err)
	}
	if err := r.Cast(vote("dba"), identity.Roster{"dba": people["dba"]}); err != nil || r.Status != Pending {
		t.Errorf("got %s, %v", r.Status, err)
	}
}

func TestUnsatisfiable(t *testing.T) {
	for name, test := range map[string]struct {
		review policy.Terms
		want   bool
	}{
		"two of two":            {review(two, from("ops")), false},
		"two, less the owner":   {review(two, from("ops"), notOwner), true},
		"an empty group":        {review(from("nobody")), true},
		"only in Slack":         {review(from("mobile")), false},
		"only in barred Slack":  {review(from("mobile"), notInSlack), true},
		"by breaking the glass": {review(from("nobody"), glass), false},
		"by the client":         {review(from("nobody"), inClient), false},
	} {
		r := parked(test.review)
		if got := r.Quorum(people).Unsatisfiable(r.Reviews); (got != nil) != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestClientSatisfiesOnlyItsOwnReview(t *testing.T) {
	if r := parked(review()); r.Confirm(people, noon) || r.Status != Pending {
		t.Errorf("with no such review: %s", r.Status)
	}
	if r := parked(review(inClient), review()); !r.Confirm(people, noon) || r.Status != Pending {
		t.Errorf("beside another review: %s", r.Status)
	}
	if r := parked(review(inClient)); !r.Confirm(people, noon) || r.Status != Running || len(r.Votes) > 0 {
		t.Errorf("alone: %s, %v", r.Status, r.Votes)
	}
}

func TestGrantNeedsAQuorumOfItsOwn(t *testing.T) {
	for second, want := range map[string]bool{"dba grant": true, "dba": false, "lead glass grant": false} {
		r := parked(review(two, grantable, glass))
		for _, words := range []string{"ops grant", second} {
			if err := r.Cast(vote(words), people); err != nil {
				t.Fatal(err)
			}
		}
		if _, given := r.Grant(people); given != want || r.Status != Running {
			t.Errorf("after %q: given is %t, status %s", second, given, r.Status)
		}
	}
}

func TestGrantCoversOnlyWhatWasGranted(t *testing.T) {
	r := parked(review(grantable))
	if err := r.Cast(vote("ops grant"), people); err != nil {
		t.Fatal(err)
	}
	grant, _ := r.Grant(people)
	same := func() Use {
		return Use{Agent: identity.Agent{Name: "assistant"}, Action: plan.GuestExec, Target: guest, Reviews: []policy.Terms{review(grantable)}, At: noon.Add(29 * time.Minute)}
	}
	if !grant.Covers(same(), people) {
		t.Fatal("it does not cover its own use")
	}
	if grant.Covers(same(), identity.Roster{}) {
		t.Error("it outlives its approver")
	}
	for name, edit := range map[string]func(*Use){
		"another agent":       func(u *Use) { u.Agent.Name = "other" },
		"another action":      func(u *Use) { u.Action = plan.GuestDelete },
		"another guest":       func(u *Use) { u.Target.VMID++ },
		"a re-created guest":  func(u *Use) { u.Target.Identity = "second" },
		"too late":            func(u *Use) { u.At = noon.Add(30 * time.Minute) },
		"another rule":        func(u *Use) { u.Reviews[0].Rule = "other" },
		"a larger quorum":     func(u *Use) { u.Reviews[0].Approvals = 2 },
		"a shortened grant":   func(u *Use) { u.Reviews[0].Grant = policy.Duration(time.Minute) },
		"a review with none":  func(u *Use) { u.Reviews = append(u.Reviews, review()) },
		"another group's say": func(u *Use) { u.Reviews[0].Groups = []string{"dba"} },
	} {
		use := same()
		if edit(&use); grant.Covers(use, people) {
			t.Errorf("it covers %s", name)
		}
	}
}

func TestStepIsClaimedOnceInOrderAndInTime(t *testing.T) {
	approved := func() *Request {
		r := parked(review())
		r.Steps = append(r.Steps, r.Steps[0])
		if r.Claim(0, "a", noon) {
			t.Fatal("a pending request was claimed")
		}
		if err := r.Cast(vote("ops"), people); err != nil {
			t.Fatal(err)
		}
		return r
	}
	if r := approved(); r.Claim(0, "a", noon.Add(time.Hour)) || r.Status != Expired {
		t.Errorf("claimed late: %s", r.Status)
	}
	r := approved()
	if r.Claim(1, "a", noon) || !r.Claim(0, "a", noon) || r.Claim(0, "b", noon) || r.Claim(1, "a", noon) {
		t.Fatalf("claims went wrong: %+v", r.Steps)
	}
	r.Finish(0, plan.Result{}, nil, noon)
	if !r.Claim(1, "a", noon.Add(2*time.Hour)) {
		t.Error("a request that had started expired")
	}

	r = approved()
	r.Claim(0, "a", noon)
	if err := r.Cancel(noon); err != nil || r.Status != Running {
		t.Fatalf("cancelling between steps: %s, %v", r.Status, err)
	}
	if r.Finish(0, plan.Result{}, nil, noon); r.Status != Cancelled || r.Steps[0].Status != Done || r.Steps[1].Status != Skipped {
		t.Errorf("after cancelling: %s, %+v", r.Status, r.Steps)
	}
}
