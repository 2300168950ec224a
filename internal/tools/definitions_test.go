package tools_test

import (
	"encoding/json/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"interlock/internal/tools"
)

// published is each tool's name, with the parameters whose names are promised.
var published = strings.Fields(`
	list_targets get_cluster_status list_nodes get_node_status:node list_guests:limit,cursor,status,type,node,tag,pool,name
	get_guest:vmid list_storage list_storage_content list_snapshots:vmid list_tasks get_task:upid get_metrics
	start_guest:vmid shutdown_guest:vmid stop_guest:vmid reboot_guest:vmid reset_guest:vmid
	create_vm create_container clone_guest:vmid,new_vmid update_guest:vmid,set,unset resize_disk:vmid,disk,size
	migrate_guest:vmid,to_node delete_guest:vmid
	create_snapshot:vmid,name rollback_snapshot:vmid,name delete_snapshot:vmid,name create_backup:vmid,storage restore_backup
	guest_exec:vmid,command,argv,stdin,timeout_seconds ssh_exec:host,command,argv,stdin,timeout_seconds,address
	read_file:host,vmid,path write_file:host,vmid,path,content open_console:vmid
	search_api:query call_api:method,path,params submit_change:steps`)

func TestPublishedNames(t *testing.T) {
	if got := len(tools.Definitions()); got != len(published) {
		t.Errorf("%d tools, want %d", got, len(published))
	}
	for _, entry := range published {
		name, parameters, _ := strings.Cut(entry, ":")
		for parameter := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ',' }) {
			if definition(name).Input.Properties[parameter] == nil {
				t.Errorf("%s lacks %s", name, parameter)
			}
		}
	}
}

var toolName = regexp.MustCompile(`\b(?:list|get|start|shutdown|stop|reboot|reset|create|clone|update|resize|migrate|delete|rollback|restore|guest|ssh|read|write|open|search|call|submit)_[a-z_]+`)

func TestDescriptionsSteer(t *testing.T) {
	for _, d := range tools.Definitions() {
		if n := len(d.Description); n < 150 || n > 500 || !strings.Contains(d.Description, "Returns") || d.Title == "" {
			t.Errorf("%s needs a title, and 150 to 500 characters that say what comes back; it has %d", d.Name, n)
		}
		siblings := toolName.FindAllString(d.Description, -1)
		for _, sibling := range siblings {
			definition(sibling)
		}
		if len(siblings) == 0 && d.Name != "submit_change" && d.Name != "read_file" && d.Name != "write_file" {
			t.Errorf("%s names no sibling", d.Name)
		}
	}
}

func TestAnnotationsAndIntent(t *testing.T) {
	for _, d := range tools.Definitions() {
		looks := strings.HasPrefix(d.Name, "list_") || strings.HasPrefix(d.Name, "get_") || d.Name == "search_api"
		if d.ReadOnly != (looks || d.Name == "read_file") || d.ReadOnly && d.Destructive {
			t.Errorf("%s: read-only %t, destructive %t", d.Name, d.ReadOnly, d.Destructive)
		}
		for _, name := range []string{"reason", "dry_run", "again"} {
			if has := d.Input.Properties[name] != nil; has == looks || slices.Contains(d.Input.Required, name) {
				t.Errorf("%s: has %s: %t", d.Name, name, has)
			}
		}
	}
}

func TestSchemasArePortable(t *testing.T) {
	types := map[string]string{}
	var walk func(path string, s *jsonschema.Schema, input bool)
	walk = func(path string, s *jsonschema.Schema, input bool) {
		if s.Type == "" || s.Types != nil || s.Ref != "" || s.AnyOf != nil || s.OneOf != nil || s.AllOf != nil ||
			(s.Type == "object") != (s.Properties != nil) || (s.Type == "array") != (s.Items != nil) {
			t.Errorf("%s is not portable", path)
		}
		if input && len(s.Properties) > 0 && s.AdditionalProperties == nil {
			t.Errorf("%s takes unknown keys", path)
		}
		if s.Items != nil {
			walk(path+"[]", s.Items, input)
		}
		for name, p := range s.Properties {
			walk(path+"."+name, p, input)
			if !input {
				continue
			}
			if p.Description == "" || p.Maximum != nil && !strings.Contains(p.Description, strconv.Itoa(int(*p.Maximum))) {
				t.Errorf("%s.%s needs a description with its limits", path, name)
			}
			if other, seen := types[name]; seen && other != p.Type {
				t.Errorf("%s.%s is a %s here and a %s elsewhere", path, name, p.Type, other)
			}
			types[name] = p.Type
		}
	}
	for _, d := range tools.Definitions() {
		walk(d.Name, d.Input, true)
		walk(d.Name+" result", d.Result, false)
	}
}

func TestDefinitionsFitAClient(t *testing.T) {
	const budget = 30<<10 - 1800 // the server adds three tools of its own
	total := 0
	for _, d := range tools.Definitions() {
		total += len(must(json.Marshal(map[string]any{"name": d.Name, "description": d.Description, "inputSchema": d.Input})))
	}
	t.Logf("%d bytes", total)
	if total > budget {
		t.Errorf("names, descriptions and input schemas take %d bytes, over %d", total, budget)
	}
}
