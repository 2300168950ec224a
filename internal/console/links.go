// Package console holds what it takes to show a guest's screen in a browser:
// the link that an agent is given, noVNC's files, and both ends of the VNC
// handshake. Who may open a link, and when, is for the gate to say.
package console

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"time"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// Path is where links lead, below the public URL.
const Path = "/console/"

// linkLife is how long a link waits to be opened.
const linkLife = 15 * time.Minute

// offer is the result of open_console.
type offer struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Note      string    `json:"note"`
}

// Links answers open_console with a link to Interlock's own page.
type Links struct{ PublicURL string }

// Open makes up a link, and asks nothing of Proxmox. The link works once the gate has stored the result.
func (l Links) Open(context.Context, plan.Step) (plan.Result, error) {
	link := plan.Link{ID: rand.Text(), ExpiresAt: time.Now().UTC().Add(linkLife).Truncate(time.Second)}
	data, err := json.Marshal(offer{
		URL: l.PublicURL + Path + link.ID, ExpiresAt: link.ExpiresAt,
		Note: "Only your owner or a person who approved this request can open the link, signed in, once, before expires_at. " +
			"If it has been used or has expired, call open_console again to ask for another.",
	})
	return plan.Result{Link: link, Data: data}, err
}

// ProxmoxLinks answers open_console with a link to Proxmox's page, for want of noVNC.
type ProxmoxLinks struct{ Views proxmox.Views }

// Open returns a link that gives no access by itself.
func (l ProxmoxLinks) Open(_ context.Context, step plan.Step) (plan.Result, error) {
	view, err := l.Views.View(step.Console.Cluster)
	if err != nil {
		return plan.Result{}, err
	}
	data, err := json.Marshal(offer{
		URL:  view.ConsoleURL(guestOf(step)),
		Note: "This is Proxmox's own console, since Interlock has no noVNC. Whoever opens it must be logged in to Proxmox, with VM.Console on the guest.",
	})
	return plan.Result{Data: data}, err
}

func guestOf(step plan.Step) proxmox.Ref {
	guest := step.Targets[0]
	return proxmox.Ref{Node: guest.Node, Type: guest.Type, VMID: guest.VMID}
}
