package mcpserver

import (
	"encoding/json/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"interlock/internal/approval"
	"interlock/internal/sim/pvesim"
)

func TestDefinitionsFitEveryClient(t *testing.T) {
	total := 0
	for _, d := range Definitions() {
		tool := toolOf(d)
		total += len(must(json.Marshal(map[string]any{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema})))
		if n := len(d.Description); n < 150 || n > 500 || !strings.Contains(d.Description, "Returns") || d.Title == "" || !regexp.MustCompile(`^[a-z_]{1,32}$`).MatchString(d.Name) {
			t.Errorf("%s needs a short name, a title, and 150 to 500 characters that say what comes back; it has %d", d.Name, n)
		}
		for name, p := range d.Input.Properties {
			if p.Description == "" || p.Maximum != nil && !strings.Contains(p.Description, strconv.Itoa(int(*p.Maximum))) {
				t.Errorf("%s.%s needs a description with its limits", d.Name, name)
			}
		}
		checkPortable(t, d.Name, d.Input)
		checkPortable(t, d.Name+" reply", replySchema(d.Result))
	}
	t.Logf("%d tools take %d bytes, and the instructions %d", len(Definitions()), total, len(instructions))
	if len(Definitions()) > 40 || total >= 30_000 || len(instructions) > 2000 {
		t.Error("that is too much")
	}
}

func checkPortable(t *testing.T, path string, s *jsonschema.Schema) {
	t.Helper()
	if s.Type == "" || s.Ref != "" || s.AnyOf != nil || s.OneOf != nil || s.AllOf != nil ||
		(s.Type == "object") != (s.Properties != nil) || (s.Type == "array") != (s.Items != nil) {
		t.Errorf("%s is not portable", path)
	}
	if s.Items != nil {
		checkPortable(t, path+"[]", s.Items)
	}
	for name, p := range s.Properties {
		checkPortable(t, path+"."+name, p)
	}
}

// everyTool has calls that succeed in this order. UPID stands for
// the latest task's, and BACKUP for the latest volume.
var everyTool = [][2]string{
	{"list_targets", `{}`},
	{"get_cluster_status", `{}`},
	{"list_nodes", `{}`},
	{"get_node_status", `{"node": "pve1"}`},
	{"list_guests", `{"limit": 5}`},
	{"list_guests", `{"tag": "absent"}`},
	{"get_guest", `{"vmid": 101}`},
	{"get_guest", `{"vmid": 201}`},
	{"list_storage", `{}`},
	{"list_storage_content", `{"storage": "backups"}`},
	{"list_snapshots", `{"vmid": 104}`},
	{"list_tasks", `{}`},
	{"get_metrics", `{"vmid": 100}`},
	{"get_metrics", `{"node": "pve1"}`},
	{"start_guest", `{"vmid": 106}`},
	{"get_task", `{"upid": "UPID"}`},
	{"reboot_guest", `{"vmid": 106}`},
	{"reset_guest", `{"vmid": 106}`},
	{"shutdown_guest", `{"vmid": 106}`},
	{"stop_guest", `{"vmid": 103}`},
	{"create_vm", `{"name": "new-vm", "node": "pve1"}`},
	{"create_container", `{"name": "new-ct", "node": "pve1", "template": "` + pvesim.ContainerTemplate + `"}`},
	{"clone_guest", `{"vmid": 9000}`},
	{"update_guest", `{"vmid": 105, "set": {"cores": 3}}`},
	{"resize_disk", `{"vmid": 105, "disk": "scsi0", "size": "+1G"}`},
	{"migrate_guest", `{"vmid": 105, "to_node": "pve2"}`},
	{"create_snapshot", `{"vmid": 106, "name": "before"}`},
	{"rollback_snapshot", `{"vmid": 106, "name": "before"}`},
	{"delete_snapshot", `{"vmid": 106, "name": "before"}`},
	{"create_backup", `{"vmid": 106, "storage": "backups"}`},
	{"restore_backup", `{"vmid": 106, "backup": "BACKUP"}`},
	{"delete_guest", `{"vmid": 203}`},
	{"guest_exec", `{"vmid": 105, "command": "apt-get upgrade"}`},
	{"ssh_exec", `{"host": "web1", "command": "uptime"}`},
	{"write_file", `{"host": "web1", "path": "/etc/motd", "content": "Hello.\n"}`},
	{"read_file", `{"host": "web1", "path": "/etc/motd"}`},
	{"open_console", `{"vmid": 105}`},
	{"search_api", `{"query": "add a firewall rule"}`},
	{"call_api", `{"method": "GET", "path": "/cluster/resources"}`},
	{"call_api", `{"method": "POST", "path": "/nodes/pve3/qemu/103/status/start"}`},
	{"submit_change", `{"steps": [{"tool": "get_guest", "arguments": {"vmid": 104}}, {"tool": "reboot_guest", "arguments": {"vmid": 104}},
		{"tool": "ssh_exec", "arguments": {"host": "web1", "command": "uptime"}}]}`},
	{"list_requests", `{"limit": 2}`},
}

// The TypeScript clients throw away a reply that breaks its tool's output schema.
func TestEveryReplyFitsItsOutputSchema(t *testing.T) {
	w := newWorld(t, `review contains {"rule": "net", "message": "Snapshot.", "snapshot": true} if input.action == "guest.exec"`)
	schemas, unused, seen := map[string]*jsonschema.Resolved{}, map[string]bool{}, map[approval.Status]bool{}
	for _, d := range Definitions() {
		schemas[d.Name], unused[d.Name] = must(replySchema(d.Result).Resolve(nil)), true
	}
	// A tool gives at once, to an agent that waits, whatever wait_request gives for its request.
	call := func(agent, tool, arguments string, alike ...string) response {
		t.Helper()
		r := w.call(agent, tool, arguments)
		var reply any
		if err := json.Unmarshal(r.Result.Reply, &reply); err != nil {
			t.Fatalf("%s: %v, %v", tool, err, r.Error)
		}
		for _, tool := range append(alike, tool) {
			if err := schemas[tool].Validate(reply); err != nil {
				t.Errorf("%s: %v in %s", tool, err, r.Result.Reply)
			}
		}
		delete(unused, tool)
		seen[r.reply.Status] = true
		return r
	}
	finish := func(tool string, r response) response {
		if r.reply.Status == approval.Pending {
			w.vote(r.reply.RequestID, "oncall", approval.Approve)
		}
		for r.reply.Status.Open() {
			r = call(hasty, "wait_request", `{"request_id": "`+r.reply.RequestID+`"}`, tool)
			time.Sleep(5 * time.Millisecond)
		}
		return r
	}

	upid := ""
	for _, c := range everyTool {
		volumes := w.pve.Volumes()
		tool, arguments := c[0], strings.NewReplacer("UPID", upid, "BACKUP", volumes[len(volumes)-1].ID).Replace(c[1])
		w.is(call(hasty, tool, `{"unknown": 1}`), approval.Failed)
		if arguments != "{}" {
			call(hasty, tool, strings.Replace(arguments, "{", `{"dry_run": true, `, 1))
		}
		r := finish(tool, call(hasty, tool, arguments))
		if r.reply.Status != approval.Done {
			t.Errorf("%s gave %s", tool, r.Result.Reply)
		}
		if result, _ := r.reply.Result.(map[string]any); result["upid"] != nil {
			upid = result["upid"].(string)
		}
	}

	w.is(call(hasty, "stop_guest", `{"vmid": 102}`), approval.Denied)
	w.pve.FailNextTask("", "out of memory", "a line of the log")
	w.is(finish("start_guest", call(hasty, "start_guest", `{"vmid": 106}`)), approval.Failed)
	w.pve.FailNextTask("", "no space")
	w.is(finish("guest_exec", call(hasty, "guest_exec", `{"vmid": 104, "command": "reboot"}`)), approval.Failed)
	id := call(hasty, "stop_guest", `{"vmid": 104}`).reply.RequestID
	w.is(call(hasty, "cancel_request", `{"request_id": "`+id+`"}`), approval.Cancelled)
	w.vote(call(hasty, "stop_guest", `{"vmid": 104}`).reply.RequestID, "dba", approval.Reject)
	w.is(call(hasty, "stop_guest", `{"vmid": 104}`), approval.Rejected)
	if len(unused) > 0 || !seen[dryRun] || !seen[approval.Running] || !seen[approval.Pending] {
		t.Errorf("the tools %v were not called, and the statuses seen are %v", unused, seen)
	}
}
