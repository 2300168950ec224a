//nolint:thelper // these are tests that a table runs, and not helpers
package store_test

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
	"interlock/policy"
)

func request(id, agent string, status approval.Status, summary string) *approval.Request {
	return &approval.Request{ID: id, Agent: agent, Status: status, Steps: []approval.Step{{Summary: summary}}}
}

func parked(id, agent string, expires time.Time) *approval.Request {
	r := request(id, agent, approval.Pending, "Delete VM 106")
	r.Reviews, r.ExpiresAt = []policy.Terms{{Rule: "destructive", Approvals: 1}}, expires
	return r
}

func indexesFollowARequest(t *testing.T, d database) {
	s := d.open("chat")
	soon := time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("east", 5*3600))
	creation := parked("1", "a", soon.Add(time.Hour))
	creation.Steps[0].NewVMID, creation.Steps[0].API = 300, &plan.Request{Cluster: "lab"}
	changed, stop := s.Watch("1")
	defer stop()
	update(t, s, func(tx *store.Tx) {
		tx.AddRequest(creation)
		tx.AddRequest(parked("2", "a", soon))
		tx.AddRequest(parked("3", "b", soon.Add(time.Minute)))
	})
	await(t, "the request's signal", changed)

	indexes := func() (text string) {
		view(t, s, func(tx *store.Tx) {
			text = fmt.Sprintf("pending %d of %d, reserved %v, running %v, due", tx.Pending("a"), tx.Pending(""), tx.Reserved(),
				slices.Collect(tx.Find(store.Filter{Status: approval.Running})))
			for id, at := range tx.Deadlines() {
				text += fmt.Sprintf(" %s+%s", id, at.Sub(soon))
			}
		})
		return text
	}
	become := func(status approval.Status) {
		update(t, s, func(tx *store.Tx) {
			r := tx.Request("1")
			was := r.Status
			r.Status = status
			tx.SaveRequest(r, was)
		})
	}
	guest := fmt.Sprint([]plan.GuestID{{Cluster: "lab", VMID: 300}})
	for range 2 { // saving it unchanged counts nothing twice
		same(t, "parked", indexes(), "pending 2 of 3, reserved "+guest+", running [], due 2+0s 3+1m0s 1+1h0m0s")
		become(approval.Pending)
	}
	become(approval.Running)
	same(t, "running", indexes(), "pending 1 of 2, reserved "+guest+", running [1], due 2+0s 3+1m0s")
	become(approval.Done)
	same(t, "done", indexes(), "pending 1 of 2, reserved [], running [], due 2+0s 3+1m0s")
	view(t, s, func(tx *store.Tx) {
		_, told := tx.Notice(store.Notice{Sink: "chat", Subject: store.Subject{Kind: store.SubjectRequest, ID: "1"}})
		same(t, "the sink is told", told, true)
	})
}

func findFiltersAndPages(t *testing.T, d database) {
	s := d.open()
	look, looking := request("4", "a", approval.Done, "Run uptime"), request("5", "a", approval.Running, "Run df")
	look.Steps[0].Harmless, looking.Steps[0].Harmless = true, true
	update(t, s, func(tx *store.Tx) {
		tx.AddRequest(request("1", "a", approval.Done, "Start VM 101 (Wëb-1)"))
		tx.AddRequest(request("2", "ab", approval.Denied, "Stop VM 102"))
		tx.AddRequest(parked("3", "a", tx.Now))
		tx.AddRequest(look)
		tx.AddRequest(looking)
	})
	update(t, s, func(tx *store.Tx) {
		r := tx.Request("3")
		r.Votes = []approval.Vote{{Person: "oncall"}}
		tx.SaveRequest(r, r.Status)
	})
	for filter, want := range map[store.Filter]string{
		{}:                              "321",
		{OldestFirst: true}:             "123",
		{After: "3"}:                    "21",
		{After: "1", OldestFirst: true}: "23",
		{Agent: "a"}:                    "31",
		{Agent: "a", Routine: true}:     "5431",
		{Status: approval.Done}:         "1",
		{Status: approval.Running}:      "5",
		{Text: "vm WËB-1"}:              "1",
		{Text: "destructive"}:           "3",
		{Text: "oncall"}:                "3",
		{Text: "start stop"}:            "",
		{Text: "%"}:                     "",
		{Agent: "a", Routine: true, Status: approval.Done}:     "41",
		{Agent: "ab", Routine: true, Status: approval.Pending}: "",
	} {
		view(t, s, func(tx *store.Tx) {
			same(t, fmt.Sprintf("%+v", filter), strings.Join(slices.Collect(tx.Find(filter)), ""), want)
		})
	}
}

func secretsAndResultsAreSealed(t *testing.T, d database) {
	engine := d.engine()
	s := storetest.On(t, engine, d.key)
	r := request("1", "a", approval.Done, "Run passwd")
	r.Steps[0].Sealed.Input, r.Steps[0].EndedAt = []byte("MARKER in"), time.Now()
	result := plan.Result{Output: &plan.Output{Stdout: "MARKER out"}, Data: jsontext.Value(`{"stdout":"MARKER data"}`)}
	update(t, s, func(tx *store.Tx) {
		tx.AddRequest(r)
		tx.SaveResult(r.ID, 0, result)
	})
	view(t, s, func(tx *store.Tx) {
		got := tx.Request(r.ID)
		same(t, "secrets before they are asked for", got.Steps[0].Sealed, plan.Sealed{})
		tx.LoadSecrets(got)
		tx.LoadResults(got)
		same(t, "secrets", got.Steps[0].Sealed, r.Steps[0].Sealed)
		same(t, "the result", got.Steps[0].Result, result)
	})
	for _, table := range []string{"requests", "listings", "sealed"} {
		rows := stored(t, engine, table)
		if text := fmt.Sprint(rows); len(rows) == 0 || strings.Contains(text, "MARKER") || strings.Contains(text, "TUFSS0VS") { // in base64
			t.Errorf("the table %s holds %q", table, text)
		}
	}

	plant(t, engine, "sealed", "2/0/secrets", stored(t, engine, "sealed")["1/0/secrets"])
	err := s.View(func(tx *store.Tx) error { tx.LoadSecrets(request("2", "b", approval.Pending, "")); return nil })
	if !fault.Is(err, fault.StoreUnavailable) {
		t.Errorf("another request's secrets were opened: %v", err)
	}
}
