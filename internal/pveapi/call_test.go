package pveapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// operation reads "METHOD /path {params}". N, VM and CT abbreviate paths.
func operation(tb testing.TB, request string) plan.Operation {
	tb.Helper()
	method, rest, _ := strings.Cut(request, " ")
	address, params, _ := strings.Cut(rest, " {")
	for short, long := range map[string]string{"N/": "/nodes/pve1/", "VM/": "/nodes/pve1/qemu/100/", "CT/": "/nodes/pve1/lxc/200/"} {
		if below, ok := strings.CutPrefix(address, short); ok {
			address = long + below
		}
	}
	op := plan.Operation{API: &plan.Request{Cluster: "lab", Method: method, Path: address}}
	if params != "" {
		if err := json.Unmarshal([]byte("{"+params), &op.API.Params); err != nil {
			tb.Fatal(err)
		}
	}
	return op
}

// resolve also checks that resolving the result changes nothing.
func resolve(t *testing.T, op plan.Operation, major int) *Call {
	t.Helper()
	first, err := Resolve(op, major)
	if err != nil {
		t.Fatalf("%s %s: %v", op.API.Method, op.API.Path, err)
	}
	again, err := Resolve(first.Operation(), major)
	if err != nil {
		t.Fatalf("%s, again: %v", first.Endpoint, err)
	}
	if diff := cmp.Diff(first.Operation(), again.Operation()) + cmp.Diff(first.Class(), again.Class()); diff != "" {
		t.Fatalf("%s changes when resolved again:\n%s", first.Endpoint, diff)
	}
	return first
}

func jsonOf(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestResolveRefuses(t *testing.T) {
	for request, want := range map[string]string{
		"GET /nodes/pve1/../pve2/status":  `".."`,
		"GET /nodes/./status":             `"."`,
		"GET /nodes/pve1%2Fqemu/status":   "percent-encoding",
		"GET /version?x=1":                "? or #",
		"GET /version#x":                  "? or #",
		"GET /nodes//status":              "doubled slash",
		"GET /version/":                   "end with a slash",
		"GET /nodes/pve1\n/status":        "control",
		"GET version":                     "start with a slash",
		"GET /api2/json/version":          "leave out /api2/json",
		"GET /nodes/{node}/status":        "placeholder",
		"GET /nodes/evil.example/status":  "node names",
		"GET N/qemu/0100/config":          "written plainly",
		"GET N/qemu/1e2/config":           "written plainly",
		"GET N/qemu/99/config":            "at least 100",
		"GET /cluster/ha/resources/vm:1x": "HA id",
		"GET /cluster/resorces":           `Did you mean "resources"?`,
		"GET VM/status/start":             `The choices are ["POST"]`,
		"PATCH /version":                  `no method "PATCH"`,
		"POST VM/snapshot":                "needs the parameter snapname",

		`PUT VM/config {"memroy":1}`:                `Did you mean "memory"?`,
		`PUT VM/config {"scsi31":"a"}`:              "scsi0 to scsi30",
		`PUT VM/config {"net01":"a"}`:               "net0 to net31",
		`PUT VM/config {"net[n]":"a"}`:              "net0 to net31",
		`PUT VM/config {"net0":"virtio,brige=x"}`:   `Did you mean "bridge"?`,
		`PUT VM/config {"scsi0":"a:1,b:2"}`:         "two values",
		`PUT VM/config {"cores":1.5}`:               "whole number",
		`PUT VM/config {"cores":true}`:              "a number",
		`PUT VM/config {"cores":1e400}`:             "too large",
		`PUT VM/config {"cores":[1,2]}`:             "not an array",
		`PUT VM/config {"cores":null}`:              "must be a string, a number",
		`PUT VM/config {"cpulimit":"NaN"}`:          "a number",
		`PUT VM/config {"cpulimit":129}`:            "at most 128",
		`PUT VM/config {"memory":"4G"}`:             "whole number",
		`PUT VM/config {"onboot":2}`:                "true or false",
		`PUT VM/config {"bios":"ovfm"}`:             `Did you mean "ovmf"?`,
		`PUT VM/config {"name":"a\u0000b"}`:         "NUL",
		`PUT VM/config {"vmid":101}`:                "differs from the one in the path",
		`PUT VM/config {"cipassword":"********"}`:   "mask",
		`PUT CT/config {"env":"A=********"}`:        "mask",
		`PUT VM/resize {"disk":"scsi0","size":"x"}`: "must match",
		`POST N/vzdump {"vmid":"100,0101"}`:         "VMIDs",
	} {
		_, err := Resolve(operation(t, request), Newest)
		if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an invalid argument with %q", request, err, want)
		}
	}
}

func TestResolveKnowsWhatAClusterCannotDo(t *testing.T) {
	for _, c := range []struct {
		request string
		major   int
		want    string
	}{
		{"GET /cluster/ha/rules", 8, "needs Proxmox 9"},
		{`PUT CT/config {"env":"A=b"}`, 8, "needs Proxmox 9"},
		{`POST N/vzdump {"maxfiles":1}`, 10, "needs Proxmox 8"},
		{`PUT N/disks/wipedisk {"disk":"/dev/sda"}`, 9, "no API token"},
		{"POST /access/ticket", 9, "no API token"},
		{"POST N/storage/local/upload", 9, "takes a file"},
	} {
		_, err := Resolve(operation(t, c.request), c.major)
		if !fault.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %d: got %v, want unsupported with %q", c.request, c.major, err, c.want)
		}
	}
	resolve(t, operation(t, `POST N/vzdump {"maxfiles":1}`), AnyVersion)
}

func TestNormalForm(t *testing.T) {
	for _, c := range []struct{ request, params, form string }{
		{`put VM/config {"cores":"04","onboot":1,"vmid":"100"}`, `{"cores":4,"onboot":true}`, "cores=4&onboot=1"},
		{`PUT VM/config {"cpulimit":"1.50","kvm":"false","sockets":2.0}`, `{"cpulimit":1.5,"kvm":false,"sockets":2}`, "cpulimit=1.5&kvm=0&sockets=2"},
		{`PUT VM/config {"memory":"current=2048","agent":true}`, `{"agent":"1","memory":2048}`, "agent=1&memory=2048"},
		{`PUT VM/config {"tags":"a, b","delete":["net0","ide2"]}`, `{"delete":"net0,ide2","tags":"a;b"}`, "delete=net0%2Cide2&tags=a%3Bb"},
		{`PUT VM/config {"sshkeys":"ssh-rsa A+b"}`, `{"sshkeys":"ssh-rsa%20A%2Bb"}`, "sshkeys=ssh-rsa%2520A%252Bb"},
		{`POST VM/agent/exec {"command":["ls","-l"]}`, `{"command":["ls","-l"]}`, "command=ls&command=-l"},
		{`POST /cluster/bulk-action/guest/start {"vms":"100"}`, `{"vms":[100]}`, "vms=100"},
	} {
		op := resolve(t, operation(t, c.request), Newest).Operation()
		form, err := Form(op.WireParams())
		if got := jsonOf(t, op.API.Params); err != nil || got != c.params || form.Encode() != c.form {
			t.Errorf("%s:\n got %s %s %v\nwant %s %s", c.request, got, form.Encode(), err, c.params, c.form)
		}
	}
}

// Each endpoint must be reachable, and a plain value for each of its parameters
// must come out of Resolve as it would a second time.
func TestEveryEndpointResolves(t *testing.T) {
	for _, e := range Endpoints() {
		major := Newest
		if e.Only != 0 {
			major = e.Only
		}
		op := plan.Operation{API: &plan.Request{Method: e.Method, Path: e.Path, Params: plan.Params{}}}
		for _, p := range e.Params() {
			switch text, ok := sample(p); {
			case !available(p.Only, major):
			case !ok && p.Required:
				t.Errorf("%s: no sample fits %s", e, p.Name)
			case p.InPath:
				op.API.Path = strings.Replace(op.API.Path, "{"+p.Name+"}", text, 1)
			case ok:
				op.API.Params[strings.Replace(p.Name, "[n]", "0", 1)] = quote(text)
			}
		}
		if found, err := Lookup(e.Method, op.API.Path); found != e {
			t.Errorf("%s leads to %v, %v", op.API.Path, found, err)
		}
		if e.usable(major) != nil {
			continue
		}
		if class := resolve(t, op, major).Class(); class.Kind == plan.KindGuest && class.VMID+class.NewVMID == 0 {
			t.Errorf("%s is about a guest and names none", e)
		}
	}
}

func sample(p Param) (string, bool) {
	samples := append([]string{"abc", "100", "1", "vm:100", "100-0", "/dev/sda", "https://example.com/a", "a:b", "a@pve", "pve1c-0123456789", "5900", strings.Repeat("AB:", 31) + "AB"}, p.Enum...)
	for _, text := range samples {
		if _, err := p.normal(p.Name, text); err == nil {
			return text, true
		}
	}
	return "", false
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{
		"/version", "/nodes/pve1/qemu/100/config", "/nodes/pve1/qemu/100/../101/config", "/nodes/pve1%2Fqemu/status",
		"/nodes/pve1/storage/local/content/local:backup/vzdump-qemu-100-a b.vma", "/cluster/firewall/ipset/ab/10.0.0.0/8",
		"/cluster/ha/resources/ct:100", "/nodes/a/tasks/UPID:a:1:2:3:qmstart:100:a@pve!t:/log", "//", "/",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		call, err := Resolve(plan.Operation{API: &plan.Request{Method: "GET", Path: given}}, AnyVersion)
		if err != nil {
			if !fault.Is(err, fault.InvalidArgument) && !fault.Is(err, fault.Unsupported) {
				t.Fatalf("untyped error: %v", err)
			}
			return
		}
		// However it is escaped, decoded or cleaned on its way, it is the path that was judged.
		parsed, err := url.Parse(given)
		if err != nil || parsed.Path != given || path.Clean(given) != given {
			t.Fatalf("%q could be read as %v (%v)", given, parsed, err)
		}
		rebuilt := call.Endpoint.Path
		for name := range call.values {
			if strings.Contains(call.Text(name), "/") && name != "volume" && name != "cidr" {
				t.Fatalf("%s spans segments in %q", name, given)
			}
			rebuilt = strings.Replace(rebuilt, "{"+name+"}", call.Text(name), 1)
		}
		if rebuilt != given || plan.Actions[call.Class().Action] == "" {
			t.Fatalf("%q was taken for %q, %s", given, rebuilt, call.Class().Action)
		}
	})
}

func BenchmarkResolveAndClass(b *testing.B) {
	op := operation(b, "GET VM/config")
	op.API.Params = plan.Params{"current": jsontext.Value("1")}
	for b.Loop() {
		call, err := Resolve(op, Newest)
		if err != nil {
			b.Fatal(err)
		}
		call.Class()
	}
}
