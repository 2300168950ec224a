package tools_test

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

func TestBadArgumentsAreRefusedWithNoRequest(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	const start = `{"tool":"start_guest","arguments":{"vmid":106}}`
	for _, c := range []struct{ tool, arguments, want string }{
		{"stop_gest", `{}`, `Did you mean "stop_guest"?`},
		{"delete_guest", `{"vmid":106,"confirm":true}`, `"confirm" is unknown`},
		{"get_guest", `{"vmid":99}`, `"vmid" must be 100-999999999`},
		{"list_guests", `{"cursor":"page 2"}`, `"cursor" must be a next_cursor`},
		{"list_guests", `{"limit":0}`, `"limit" must be 1-1000`},
		{"get_metrics", `{}`, `either "vmid" or "node"`},
		{"get_task", `{"upid":"123"}`, `UPID`},
		{"create_vm", `{"node":"pve1","memory":"2048"}`, `"memory" must be a size with a unit`},
		{"create_vm", `{"node":"pve1","iso":"local:iso/a.iso,media=disk"}`, `"iso" must not hold a comma`},
		{"create_vm", `{"node":"pve1","set":{"vmid":100}}`, `"set.vmid" is not a setting`},
		{"update_guest", `{"vmid":105}`, `"set", "unset" or both`},
		{"update_guest", `{"vmid":105,"set":{"tags":null}}`, `"set.tags" must be`},
		{"update_guest", `{"vmid":105,"set":{"memory":"lots"}}`, `"set.memory" must be a size`},
		{"update_guest", `{"vmid":105,"set":{"tags":"a"},"unset":["tags"]}`, `in both`},
		{"update_guest", `{"vmid":105,"unset":["tags,protection"]}`, `"unset[0]" must be one key`},
		{"resize_disk", `{"vmid":105,"disk":"scsi0","size":"-1G"}`, `"size" must be a size`},
		{"delete_snapshot", `{"vmid":104,"name":"clean/config"}`, `"name" must be a letter`},
		{"restore_backup", `{"backup":"backups:backup/x","vmid":106,"new_vmid":300}`, `not both`},
		{"ssh_exec", `{"host":"web1"}`, `either "command" or "argv"`},
		{"ssh_exec", `{"host":"web1","command":"a","argv":["a"]}`, `either "command" or "argv"`},
		{"ssh_exec", `{"host":"web1","argv":["echo","\u0000"]}`, `"argv" must not hold a NUL`},
		{"guest_exec", `{"vmid":105,"command":"` + strings.Repeat("a", 100_001) + `"}`, `"command" must be up to 100000 bytes`},
		{"read_file", `{"host":"web1","vmid":105,"path":"/a"}`, `either "host" or "vmid"`},
		{"write_file", `{"host":"web1","path":"/a"}`, `"content" is required`},
		{"submit_change", `{"steps":[]}`, `"steps" must be 1-100 items`},
		{"submit_change", `{"steps":[` + strings.Repeat(start+",", 100) + start + `]}`, `"steps" must be 1-100 items`},
		{"submit_change", `{"steps":[` + start + `,{"tool":"stop_guest"}]}`, `Step 2 (stop_guest): Argument "vmid" is required`},
		{"submit_change", `{"steps":[{"tool":"submit_change"}]}`, `Step 1 (submit_change): This tool cannot be a step`},
		{"submit_change", `{"steps":[{"tool":"stop_guest","arguments":{"vmid":105,"dry_run":true}}]}`, `belong to the whole change`},
	} {
		w.refuses(c.tool, c.arguments, fault.InvalidArgument, c.want)
	}
	w.refuses("ssh_exec", `{"host":"web2","command":"true"}`, fault.NotFound, `Did you mean "web1"?`)
	if requests := w.pve.Requests(); len(requests) > 0 {
		t.Errorf("Proxmox got %v", requests)
	}
}

func TestWhatCannotWorkIsRefusedBeforeItIsParked(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	for _, c := range []struct {
		tool, arguments string
		code            fault.Code
		want            string
	}{
		{"get_guest", `{"vmid":555}`, fault.GuestNotFound, "555"},
		{"list_guests", `{"node":"pve4"}`, fault.NotFound, `["pve1" "pve2" "pve3"]`},
		{"list_guests", `{"pool":"scrach"}`, fault.NotFound, `Did you mean "scratch"?`},
		{"list_storage_content", `{"storage":"backup"}`, fault.NotFound, `Did you mean "backups"?`},
		{"get_metrics", `{"node":"pve4"}`, fault.NotFound, "pve4"},
		{"reset_guest", `{"vmid":200}`, fault.Unsupported, "only a VM"},
		{"create_vm", `{"node":"pve4"}`, fault.NotFound, `"pve1"`},
		{"create_vm", `{"node":"pve1","storage":"backups"}`, fault.NotFound, `["ceph" "local-lvm"]`},
		{"create_vm", `{"node":"pve1","new_vmid":100}`, fault.Conflict, "100"},
		{"update_guest", `{"vmid":105,"set":{"memroy":1024}}`, fault.InvalidArgument, `"memory"`},
		{"resize_disk", `{"vmid":105,"disk":"scsi1","size":"+1G"}`, fault.NotFound, `["scsi0"]`},
		{"resize_disk", `{"vmid":105,"disk":"scsi0","size":"1G"}`, fault.Conflict, ""},
		{"migrate_guest", `{"vmid":105,"to_node":"pve1"}`, fault.Conflict, "pve1"},
		{"delete_guest", `{"vmid":105}`, fault.Conflict, "running"},
		{"rollback_snapshot", `{"vmid":104,"name":"claen"}`, fault.NotFound, `"clean"`},
		{"create_snapshot", `{"vmid":200,"name":"now","include_ram":true}`, fault.Unsupported, "container"},
		{"restore_backup", `{"backup":"backups:backup/none"}`, fault.NotFound, "no backup"},
		{"submit_change", `{"steps":[{"tool":"list_nodes"},{"tool":"start_guest","arguments":{"vmid":555}}]}`, fault.GuestNotFound, "555"},
	} {
		w.refuses(c.tool, c.arguments, c.code, c.want)
	}
}

func TestCallsThatAskTheSameAreEqual(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	decode := func(tool, arguments string) plan.Call { return must(w.catalog.Decode(tool, jsontext.Value(arguments))) }
	for _, c := range []struct{ tool, a, b, other string }{
		{"stop_guest", `{"vmid":105}`, `{"reason":"x", "again":true, "dry_run":true, "cluster":"lab", "vmid":105}`, `{"vmid":104}`},
		{"resize_disk", `{"vmid":105,"disk":"scsi0","size":"+1G"}`, `{"vmid":105,"disk":"scsi0","size":"+1024 MiB"}`, `{"vmid":105,"disk":"scsi0","size":"1G"}`},
		{"update_guest", `{"vmid":105,"set":{"a":"x","memory":"1G"}}`, `{"vmid":105,"set":{"memory":1024,"a":"\u0078"}}`, `{"vmid":105,"set":{"a":"y","memory":1024}}`},
		{"call_api", `{"method":"GET","path":"/a","params":{"n":9007199254740993}}`, `{"params":{"n": 9007199254740993},"path":"/a","method":"GET"}`, `{"method":"GET","path":"/a","params":{"n":9007199254740992}}`},
		{"ssh_exec", `{"host":"web1","command":"a"}`, `{"host":"web1","command":"a","timeout_seconds":600}`, `{"host":"web1","command":"a","stdin":"b"}`},
		{"submit_change", `{"steps":[{"tool":"stop_guest","arguments":{"vmid":105}}]}`, `{"steps":[{"tool":"stop_guest","arguments":{"reason":"x","vmid":105}}]}`, `{"steps":[{"tool":"stop_guest","arguments":{"vmid":105},"retry_for":5}]}`},
	} {
		a, b, other := decode(c.tool, c.a).Arguments, decode(c.tool, c.b).Arguments, decode(c.tool, c.other).Arguments
		if !slices.Equal(a, b) || slices.Equal(a, other) {
			t.Errorf("%s:\n%s\n%s\n%s", c.tool, a, b, other)
		}
	}
}

func TestCallCarriesIntentAndTolerance(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	call := must(w.catalog.Decode("submit_change", jsontext.Value(`{"reason":"Patch day","dry_run":true,"again":true,
		"steps":[{"tool":"ssh_exec","arguments":{"host":"web1","command":"cat","stdin":"hunter2"},"ok_exit_codes":[2,1],"retry_for":30}]}`)))
	if got := fmt.Sprintln(call.Reason, call.DryRun, call.Again, call.Change, call.ReadOnly, call.Drafts[0].Tolerance); got != "Patch day true true true false {[1 2] 30}\n" {
		t.Errorf("got %s", got)
	}
	op := must(call.Drafts[0].Build(t.Context(), plan.Scope{}))
	if string(op.Sealed.Input) != "hunter2" || op.Command.Stdin != plan.DigestOf([]byte("hunter2")) {
		t.Errorf("stdin is %q, with the digest %v", op.Sealed.Input, op.Command.Stdin)
	}
}
