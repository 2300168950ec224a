package e2e

import (
	"context"
	"encoding/json/jsontext"
	"encoding/pem"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

func TestCallRepeatedAfterALostReplyRunsOnce(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Wait: rig.Patience, Rules: `
waive contains "destructive" if input.target.vmid == 105

allow contains "staging" if input.target.vmid == 105`})
	for _, c := range []struct{ tool, first, second, method, path string }{
		{"clone_guest", `{"vmid": 9000, "name": "copy"}`, `{"name": "copy", "reason": "Once more.", "vmid": 9000}`, "POST", "/nodes/*/qemu/9000/clone"},
		{"resize_disk", `{"vmid": 105, "disk": "scsi0", "size": "+10G"}`, `{"size": "+10G", "disk": "scsi0", "vmid": 105}`, "PUT", "/nodes/*/qemu/105/resize"},
	} {
		// The agent hangs up while the task runs, and the daemon restarts before it is back.
		release := r.PVE.HoldTasks()
		ctx, hangUp := context.WithCancel(t.Context())
		go func() {
			_, _ = r.CallAs(ctx, rig.Assistant, c.tool, c.first) // this is the reply that is lost
		}()
		rig.Eventually(t, "the task runs", func() bool { return len(r.PVE.RunningTasks()) > 0 })
		hangUp()
		release()
		r.Stop()
		r.Start()
		if reply := r.Call(c.tool, c.second).Is("done"); !reply.Repeat || r.PVE.Count(c.method, c.path) != 1 {
			t.Fatalf("the repeat got %s, and Proxmox %v", reply.Text, r.PVE.Writes())
		}
	}
	disk := func() string {
		guest, _ := r.PVE.Guest(105)
		return guest.Config["scsi0"]
	}
	if !strings.Contains(disk(), "size=42G") {
		t.Errorf("the disk of 32G is now %s", disk())
	}
	r.Call("resize_disk", `{"vmid": 105, "disk": "scsi0", "size": "+10G", "again": true}`).Is("done")
	if !strings.Contains(disk(), "size=52G") {
		t.Errorf("asked anew, the disk is %s", disk())
	}
}

func TestStdioTrustsAPrivateCAOnlyIfTold(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	daemon, err := url.Parse(r.URL)
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewUnstartedServer(testenv.Proxy(daemon))
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(front.Close)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct{ caFile, token, want string }{
		{caFile, rig.Assistant, "old-test"},
		{"", rig.Assistant, "INTERLOCK_CA_FILE"},
		{caFile, rig.Oncall, "INTERLOCK_TOKEN"},
	} {
		bridge := exec.Command(rig.Binary, "stdio")
		bridge.Env = []string{"INTERLOCK_URL=" + front.URL, "INTERLOCK_TOKEN=" + rig.Token(c.token), "INTERLOCK_CA_FILE=" + c.caFile, "GORACE=atexit_sleep_ms=0"}
		if got := listGuestsThrough(t.Context(), bridge); !strings.Contains(got, c.want) {
			t.Errorf("want %s, got %s", c.want, got)
		}
	}
}

// listGuestsThrough returns the reply, or else the error.
func listGuestsThrough(ctx context.Context, bridge *exec.Cmd) string {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(ctx, &mcp.CommandTransport{Command: bridge}, nil)
	if err != nil {
		return err.Error()
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "list_guests", Arguments: jsontext.Value(`{}`)})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}
