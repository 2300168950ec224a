package gate_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
)

// granted returns a request whose approver also gave a grant for commands on the plain guest.
func (w *world) granted() string {
	w.t.Helper()
	id := w.ask("exec", order{VMID: plain, Name: "rm first"}).ID
	w.vote(id, grant, "backup")
	return id
}

func TestGrantStandsInForVotesUntilSomethingChanges(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(w *world, id string)
		want      approval.Status
	}{
		"a restart":            {func(w *world, _ string) { w.crash() }, approval.Done},
		"29 minutes":           {func(*world, string) { synctest.Sleep(29 * time.Minute) }, approval.Done},
		"30 minutes":           {func(*world, string) { synctest.Sleep(30 * time.Minute) }, approval.Pending},
		"a revocation":         {func(w *world, id string) { w.check(w.Revoke(w.person("dba"), id)) }, approval.Pending},
		"a guest re-created":   {func(w *world, _ string) { w.create(plain) }, approval.Pending},
		"a new review":         {func(w *world, _ string) { w.usePolicy("strict") }, approval.Pending},
		"its approver removed": {func(w *world, _ string) { w.reconfigure(func(c *config.Config) { delete(c.People, "backup") }) }, approval.Pending},
		"a deny":               {func(w *world, _ string) { w.usePolicy("closed") }, approval.Denied},
		"a freeze":             {func(w *world, _ string) { w.check(w.Freeze(w.person("dba"), "", "")) }, approval.Denied},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				id := w.granted()
				c.meanwhile(w, id)
				w.wantStatus(w.ask("exec", order{VMID: plain, Name: "rm second"}).ID, c.want)
				if used := slices.Equal(w.records(audit.Call)[1].Grants, []string{id}); used != (c.want == approval.Done) {
					w.t.Errorf("a use of the grant is on the record: %t", used)
				}
			})
		})
	}
}

func TestGrantCoversOneAgentActionAndGuest(t *testing.T) {
	inWorld(t, func(w *world) {
		w.granted()
		w.wantStatus(w.ask("exec", order{VMID: plain, Name: "mkfs /dev/sda"}).ID, approval.Denied)
		w.wantStatus(w.ask("exec", order{VMID: snap, Name: "rm a"}).ID, approval.Pending)
		w.wantStatus(w.ask("submit_change", change(step("exec", plain, "rm a"), step("stop", plain, ""))).ID, approval.Pending)
		if others, _ := w.Call(w.t.Context(), w.agent("other"), "exec", encode(order{VMID: plain, Name: "rm a"})); others.Status != approval.Pending {
			w.t.Errorf("another agent's command is %s", others.Status)
		}
		w.wantSent("exec 100 rm first")
	})
}

func TestPlainApprovalGivesNoGrant(t *testing.T) {
	inWorld(t, func(w *world) {
		w.vote(w.ask("exec", order{VMID: plain, Name: "rm a"}).ID, approve, "oncall")
		w.wantStatus(w.ask("exec", order{VMID: plain, Name: "rm b"}).ID, approval.Pending)
	})
}

func TestRevocationStopsTheNextStep(t *testing.T) {
	inWorld(t, func(w *world) {
		granted := w.granted()
		w.beforeSend = taking("exec", time.Second)
		id := w.ask("submit_change", change(step("exec", plain, "rm a"), step("exec", plain, "rm b"))).ID
		w.check(w.Revoke(w.person("dba"), granted))
		w.wantStatus(w.collect(id).ID, approval.Stale, approval.Done, approval.Skipped)
	})
}

func TestGrantThatTakesOverIsRecorded(t *testing.T) {
	inWorld(t, func(w *world) {
		later := w.ask("exec", order{VMID: plain, Name: "rm later"}).ID
		first := w.granted()
		id := w.ask("submit_change", change(step("exec", plain, "rm a"), step("start", snap, ""), step("exec", plain, "rm b"))).ID
		w.vote(later, grant, "oncall")
		w.check(w.Revoke(w.person("dba"), first))
		if r := w.collect(id); r.Status != approval.Done || !slices.Equal(r.Grants, []string{first, later}) {
			w.t.Errorf("the request is %s, under the grants %q", r.Status, r.Grants)
		}
	})
}
