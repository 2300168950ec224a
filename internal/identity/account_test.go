package identity_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/identity"
	"interlock/policy"
)

const issuer = "https://login.example.com"

var (
	dba    = identity.Account{Issuer: issuer, Subject: "u-dba"}
	backup = identity.Account{Issuer: issuer, Email: "backup@example.com"}
)

func configuration() *config.Config {
	return &config.Config{
		OIDC:   &config.OIDC{Issuer: issuer, Groups: map[string]string{"storage": "Storage Team"}},
		Agents: map[string]config.Agent{"robot": {OIDCSubject: "robot"}, "assistant": {TokenSHA256: identity.HashToken("assistant")}},
		People: map[string]config.Person{
			"dba":    {OIDCSubject: dba.Subject, Groups: []string{"dba"}, SlackID: "UDBA", TokenSHA256: identity.HashToken("dba")},
			"backup": {OIDCEmail: backup.Email},
			"oncall": {SlackID: "UONCALL"},
		},
	}
}

func TestAnAccountIsOnePersonOrOneAgentOrNobody(t *testing.T) {
	d := identity.NewDirectory(configuration())
	for _, test := range []struct{ issuer, subject, email, person, agent string }{
		{issuer, "u-dba", "other@example.com", "dba", ""},
		{issuer, "u-1", "BACKUP@example.com", "backup", ""},
		{issuer, "robot", "", "", "robot"},
		{issuer, "robot", backup.Email, "", ""},
		{issuer, "u-dba", backup.Email, "", ""},
		{issuer, "U-DBA", "", "", ""},
		{issuer, backup.Email, "", "", ""},
		{issuer, "u-1", "bac\u212aup@example.com", "", ""},
		{issuer + "/other", "u-dba", "", "", ""},
		{issuer + "/other", "robot", "", "", ""},
		{issuer, "", "", "", ""},
		{},
	} {
		account := identity.Account{Issuer: test.issuer, Subject: test.subject, Email: test.email}
		person, err := d.PersonByAccount(account, nil)
		agent, isAgent := d.AgentByAccount(account)
		if person.Name != test.person || agent.Name != test.agent || (err == nil) != (test.person != "") || isAgent != (test.agent != "") {
			t.Errorf("%+v is the person %q (%v) and the agent %q", account, person.Name, err, agent.Name)
		}
	}
	if people := d.People(); people["backup"].Credential == "" || people["oncall"].Credential != "" {
		t.Errorf("a credential should mean the use of the page: %+v", people)
	}
}

func TestMembershipsHoldOnEveryChannelUntilTheyLapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := identity.NewDirectory(configuration())
		want := func(groups ...string) {
			t.Helper()
			inSlack, _ := d.PersonInSlack("UDBA")
			byToken, _ := d.PersonByToken("dba")
			for _, person := range []identity.Person{d.People()["dba"], inSlack, byToken} {
				if !slices.Equal(person.Groups, groups) {
					t.Errorf("the groups are %v, want %v", person.Groups, groups)
				}
			}
		}
		d.SetMemberships(map[identity.Account]identity.Membership{
			dba:    {Groups: []string{"dba", "storage"}, Until: time.Now().Add(2 * time.Hour)},
			backup: {Groups: []string{"storage"}, Until: time.Now().Add(time.Hour)},
		})
		if person, _ := d.PersonByAccount(dba, nil); person.In("storage") {
			t.Error("a sign-in keeps the groups of the one before")
		}
		successor := configuration()
		successor.People["dba"] = config.Person{OIDCSubject: "u-next", Groups: []string{"dba"}, SlackID: "UDBA", TokenSHA256: identity.HashToken("dba")}
		d.Replace(successor)
		want("dba")
		d.Replace(configuration())
		time.Sleep(2*time.Hour - time.Nanosecond)
		want("dba", "storage")
		if d.People()["backup"].In("storage") {
			t.Error("the earlier membership has not lapsed")
		}
		time.Sleep(time.Nanosecond)
		want("dba")
	})
}

func TestOnlyWhatNoSignInCouldSatisfyIsUnsatisfiable(t *testing.T) {
	quorum := new(approval.Request).Quorum(identity.NewDirectory(configuration()).People())
	for _, test := range []struct {
		group     string
		approvals int
		refusal   string
	}{{"storage", 2, ""}, {"storage", 3, "only 2"}, {"dba", 2, "only 1"}, {"network", 1, "only 0"}} {
		refusal := quorum.Unsatisfiable([]policy.Terms{{Groups: []string{test.group}, Approvals: test.approvals, Slack: true}})
		if (refusal == nil) != (test.refusal == "") || refusal != nil && !strings.Contains(refusal.Message, test.refusal) {
			t.Errorf("%d of %s: %v", test.approvals, test.group, refusal)
		}
	}
}

func TestARefusedVoterIsToldIfASignInMightHelp(t *testing.T) {
	people, now := identity.NewDirectory(configuration()).People(), time.Now()
	r := &approval.Request{Status: approval.Pending, ExpiresAt: now.Add(time.Hour), Reviews: []policy.Terms{{Approvals: 1, Groups: []string{"storage"}, Slack: true}}}
	for person, told := range map[string]bool{"dba": true, "oncall": false} {
		err := r.Check(approval.Vote{Person: person, Decision: approval.Approve, Channel: approval.Slack, At: now}, people)
		if err == nil || strings.Contains(err.Error(), "single sign-on") != told {
			t.Errorf("%s is told: %v", person, err)
		}
	}
}

func TestVotesThatHaveComeToSufficeAreNotStuck(t *testing.T) {
	d, now := identity.NewDirectory(configuration()), time.Now()
	r := &approval.Request{Status: approval.Pending, ExpiresAt: now.Add(time.Hour), Reviews: []policy.Terms{{Approvals: 1}, {Approvals: 1, Groups: []string{"storage"}}}}
	vote := approval.Vote{Person: "dba", Decision: approval.Approve, Channel: approval.Page, At: now}
	if first, second := r.Cast(vote, d.People()), r.Cast(vote, d.People()); first != nil || second == nil || r.Status != approval.Pending {
		t.Fatalf("the votes got %v and %v, and the request is %s", first, second, r.Status)
	}
	d.SetMemberships(map[identity.Account]identity.Membership{dba: {Groups: []string{"storage"}, Until: now.Add(time.Hour)}})
	if err := r.Cast(vote, d.People()); err != nil || r.Status != approval.Running {
		t.Errorf("the vote got %v, and the request is %s", err, r.Status)
	}
}
