package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
)

// everySetup is each official client in each era that it speaks, over each
// transport, with each kind of elicitation.
func everySetup(r *rig.Rig) (all []clientSetup) {
	for _, kind := range [][2]string{{"sdk", "legacy"}, {"client", "legacy"}, {"client", "modern"}} {
		for _, transport := range []string{"http", "stdio"} {
			for _, elicitation := range []string{"none", "form", "url"} {
				all = append(all, clientSetup{
					Library: kind[0], Era: kind[1], Transport: transport, Elicitation: elicitation,
					URL: r.URL + "/mcp", Token: rig.Token(rig.Assistant),
				})
			}
		}
	}
	return all
}

const clientRules = `
review contains {"rule": "brief", "message": "Quick.", "expires": "2s"} if {
	input.action == "guest.reset"
	"brief" in input.target.tags
}

waive contains "destructive" if "own" in input.target.tags

review contains {"rule": "own", "message": "Yours.", "confirm_in_client": true} if {
	input.action == "guest.reset"
	"own" in input.target.tags
}`

// resetter is a client that resets a guest of its own in each scenario. A
// reset needs approval, and nothing but the gate keeps it from running twice.
type resetter struct {
	*tsClient
	rig  *rig.Rig
	vmid int
	id   string
	// unused holds its other guests, by tag.
	unused map[string][]int
}

// addGuests gives a client its guests, before the daemon first looks.
func (c *resetter) addGuests(first int) {
	c.unused = map[string][]int{}
	for i, tag := range []string{"brief", "own", "plain", "plain", "plain", "plain", "plain"} {
		guest := pvesim.VM(first+i, fmt.Sprint("guest-", first+i), "pve1", tag)
		guest.Running = true
		c.rig.PVE.AddGuest(guest)
		c.unused[tag] = append(c.unused[tag], guest.VMID)
	}
}

// newGuest turns to a guest with that tag, which picks the rule that it meets.
func (c *resetter) newGuest(tag string) {
	c.vmid, c.unused[tag] = c.unused[tag][0], c.unused[tag][1:]
	c.id, c.questions = "", nil
}

func (c *resetter) arguments() string { return fmt.Sprintf(`{"vmid": %d}`, c.vmid) }

// park calls reset_guest, and returns once the client has been told all that it should be.
func (c *resetter) park(arguments string) {
	c.t.Helper()
	c.begin("reset_guest", arguments)
	notice := c.expect("progress")
	if c.id = notice.RequestID; !strings.HasPrefix(notice.Message, "Waiting for 1 approval from backup or dba or oncall") {
		c.t.Errorf("the progress says %q", notice.Message)
	}
	if c.Elicitation == "none" {
		return
	}
	if len(c.questions) == 0 {
		c.expect("question")
	}
	q := c.questions[0]
	if q.Mode != c.Elicitation || !strings.Contains(q.Message, fmt.Sprint(c.vmid)) || q.Mode == "url" && q.URL != c.rig.URL+"/requests/"+c.id {
		c.t.Errorf("the question is %+v", q)
	}
	if q.Mode == "form" {
		rig.Eventually(c.t, "approvers see the form's reason", func() bool {
			_, body := c.rig.HTTP(rig.Oncall, http.MethodGet, "/api/requests/"+c.id, "")
			return strings.Contains(body, "Typed into the form.")
		})
	}
}

func (c *resetter) vote(decision, body string) {
	c.t.Helper()
	c.wantResets(0)
	if status, reply := c.rig.HTTP(rig.Oncall, http.MethodPost, "/api/requests/"+c.id+"/"+decision, body); status != http.StatusOK {
		c.t.Fatalf("the vote got %d: %s", status, reply)
	}
}

func (c *resetter) resets() int {
	return c.rig.PVE.Count(http.MethodPost, fmt.Sprintf("/nodes/*/qemu/%d/status/reset", c.vmid))
}

func (c *resetter) wantResets(want int) {
	c.t.Helper()
	if got := c.resets(); got != want {
		c.t.Fatalf("Proxmox received %d resets, want %d", got, want)
	}
	if len(c.questions) > 1 || len(c.questions) > 0 && c.Elicitation == "none" {
		c.t.Fatalf("the client was asked %+v", c.questions)
	}
}

// collect has the request approved while the agent is away, which then repeats its call.
func (c *resetter) collect() {
	c.t.Helper()
	c.vote("approve", "{}")
	rig.Eventually(c.t, "it runs without the agent", func() bool { return c.resets() > 0 })
	c.begin("reset_guest", c.arguments())
	if reply := c.reply("done"); !reply.Repeat || reply.RequestID != c.id {
		c.t.Errorf("the repeat got %s", reply.Text)
	}
	c.wantResets(1)
}

func TestOfficialClients(t *testing.T) {
	t.Parallel()
	agents := startNodeAgents(t)
	r := rig.Prepare(t, rig.Options{Wait: 2 * rig.Patience, Rules: clientRules})
	var clients []*resetter
	for i, setup := range everySetup(r) {
		clients = append(clients, &resetter{tsClient: &tsClient{clientSetup: setup, agents: agents}, rig: r})
		clients[i].addGuests(1000 + 10*i)
	}
	r.Start()
	// All clients go through each scenario at once, so that they share its waits and the restart.
	scenario := func(name string, play func(*resetter)) {
		var playing sync.WaitGroup
		for _, c := range clients {
			playing.Go(func() { t.Run(name+"/"+c.String(), func(t *testing.T) { c.t = t; play(c) }) })
		}
		if playing.Wait(); t.Failed() {
			t.FailNow()
		}
	}

	scenario("connect", func(c *resetter) { c.connect() })
	scenario("approve", func(c *resetter) {
		c.newGuest("plain")
		c.park(c.arguments())
		c.vote("approve", "{}")
		if reply := c.reply("done"); reply.Repeat || reply.IsError {
			c.t.Errorf("the reply is %s", reply.Text)
		}
		c.wantResets(1)
	})
	scenario("reject", func(c *resetter) {
		c.newGuest("plain")
		c.park(c.arguments())
		c.vote("reject", `{"comment": "Reboot it instead."}`)
		if reply := c.reply("rejected"); !reply.IsError || !strings.Contains(reply.Error.Message, "Reboot it instead.") {
			c.t.Errorf("the reply is %s", reply.Text)
		}
		c.begin("reset_guest", c.arguments())
		c.reply("rejected")
		c.wantResets(0)
	})
	scenario("expire", func(c *resetter) {
		c.newGuest("brief")
		c.begin("reset_guest", c.arguments())
		c.reply("expired")
		c.wantResets(0)
	})
	scenario("confirm", func(c *resetter) {
		if c.newGuest("own"); c.Elicitation == "form" {
			c.begin("reset_guest", c.arguments())
		} else {
			c.park(c.arguments())
			c.vote("approve", "{}")
		}
		c.reply("done")
		c.wantResets(1)
	})
	scenario("time-out", func(c *resetter) {
		c.newGuest("plain")
		// On a busy machine the first time-out may come before the request exists.
		for timeout := time.Second; c.id == ""; timeout *= 2 {
			c.beginWithin(timeout, "reset_guest", c.arguments())
			event := c.next()
			for ; event.Kind == "progress" || event.Kind == "question"; event = c.next() {
				c.id = max(c.id, event.RequestID)
			}
			if !strings.Contains(event.Message, "timed out") {
				c.t.Fatalf("want a time-out, got %+v", event)
			}
		}
		c.collect()
	})
	scenario("disconnect", func(c *resetter) {
		c.newGuest("plain")
		c.park(c.arguments())
		c.disconnect()
		c.connect()
		c.collect()
	})

	scenario("before restart", func(c *resetter) {
		// A bridge that sent this call again would make a second request.
		c.newGuest("plain")
		c.park(fmt.Sprintf(`{"vmid": %d, "again": %t}`, c.vmid, c.Transport == "stdio"))
	})
	r.Kill()
	r.Start()
	scenario("after restart", func(c *resetter) {
		if c.Transport == "http" {
			c.disconnect()
			c.connect()
			c.begin("reset_guest", c.arguments())
		} else {
			if reply := c.reply("pending"); reply.RequestID != c.id || !strings.Contains(reply.Next, "wait_request") {
				c.t.Fatalf("the call that was cut off got %s", reply.Text)
			}
			c.begin("wait_request", fmt.Sprintf(`{"request_id": %q}`, c.id))
		}
		if id := c.expect("progress").RequestID; id != c.id {
			c.t.Fatalf("the client waits for %s, not %s", id, c.id)
		}
		c.vote("approve", "{}")
		c.reply("done")
		c.wantResets(1)
	})

	if _, body := r.HTTP(rig.Oncall, http.MethodGet, "/api/requests?status=pending", ""); strings.Contains(body, `"id"`) {
		t.Errorf("people were asked twice: %s", body)
	}
	const approvedScenarios = 5
	if got, want := len(r.PVE.Writes()), approvedScenarios*len(clients); got != want {
		t.Errorf("Proxmox received %d writes in all, want %d", got, want)
	}
}
