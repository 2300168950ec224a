package pvesim_test

import (
	"testing"

	"interlock/internal/sim/pvesim"
)

func TestFaults(t *testing.T) {
	for name, test := range map[string]struct {
		fault  pvesim.Fault
		status string
		acted  bool
	}{
		"drop":       {pvesim.Drop, "", false},
		"drop after": {pvesim.After(pvesim.Drop), "", true},
		"595":        {pvesim.Status(595, "Connection refused"), "595 Connection refused", false},
		"596 after":  {pvesim.After(pvesim.Status(596, "Connection timed out")), "596 Connection timed out", true},
		"html":       {pvesim.HTML, "502 Bad Gateway", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, pvesim.Options{})
			c.Intercept(pvesim.Once("POST", "/nodes/*/qemu/*/status/stop", test.fault))
			a, err := c.try("POST /nodes/pve1/qemu/100/status/stop")
			equal(t, "status", a.status, test.status)
			equal(t, "lost the connection", err != nil, test.status == "")
			equal(t, "acted", !c.guest(100).Running, test.acted)
			c.want("POST /nodes/pve1/qemu/100/status/stop", "task OK")
			equal(t, "stops received", c.Count("POST", "/nodes/*/qemu/100/status/stop"), 2)
			equal(t, "writes", len(c.Writes()), 2)
		})
	}
}

func TestHangEndsWithTheServer(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.Intercept(pvesim.Once("GET", "/version", pvesim.Hang))
	failed := make(chan error)
	go func() {
		_, err := c.try("GET /version")
		failed <- err
	}()
	eventually(t, "the request arrive", func() bool { return c.Count("GET", "/version") == 1 })
	c.want("GET /nodes", "200 OK")
	equal(t, "Close", c.Close(), nil)
	equal(t, "the request failed", <-failed != nil, true)
}

func TestURLDown(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.want("GET /version", "200 OK")
	c.SetURLDown("pve1", true)
	if _, err := c.try("GET /version"); err == nil {
		t.Error("a URL that is down answered")
	}
	equal(t, "requests received", len(c.Requests()), 1)
	c.url = c.Cluster().URLs[1]
	c.want("GET /nodes/pve1/status", "200 OK")
	equal(t, "via", c.Requests()[1].Via, "pve2")
	c.SetURLDown("pve1", false)
	c.url = c.Cluster().URLs[0]
	c.want("GET /version", "200 OK")
}

func TestOfflineNodes(t *testing.T) {
	c := connect(t, pvesim.Options{})
	equal(t, "before", c.row("GET /nodes", "node", "pve3")["status"], "online")
	c.SetNodeOffline("pve3", true)
	equal(t, "after", c.row("GET /nodes", "node", "pve3")["status"], "offline")
	equal(t, "its guest", c.row("GET /cluster/resources", "id", "qemu/103")["status"], "unknown")
	c.want("GET /nodes/pve3/qemu/103/config", "595 No route to host")
	c.SetNodeOffline("pve2", true)
	equal(t, "quorate", c.row("GET /cluster/status", "type", "cluster")["quorate"], 0.0)
	c.want("POST /nodes/pve1/qemu/105/status/start", "500 cluster not ready - no quorum?")
}

func TestStandaloneAndGenerated(t *testing.T) {
	c := connect(t, pvesim.Options{Standalone: true, Guests: 50, NoLog: true})
	equal(t, "guests", len(c.send("GET /cluster/resources?type=vm").Data.([]any)), 50)
	equal(t, "has a cluster row", c.row("GET /cluster/status", "type", "cluster") != nil, false)
	equal(t, "requests kept", len(c.Requests()), 0)
}
