package execute_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/files"
	"interlock/internal/plan"
	"interlock/internal/testenv"
)

type fileAnswer struct {
	Content   string `json:"content"`
	Encoding  string `json:"encoding"`
	Size      int    `json:"size"`
	Truncated bool   `json:"truncated"`
}

func (m machines) read(place plan.Place, path string) (answer fileAnswer) {
	m.Helper()
	reply, err := json.Marshal(m.complete(m.plan(readAt(place, path))))
	if err != nil || json.Unmarshal(reply, &answer) != nil {
		m.Fatal(err, string(reply))
	}
	return answer
}

func TestFilesInEveryPlace(t *testing.T) {
	m := newMachines(t, startSimulatedHost(t).Host(), nil)
	for _, place := range []plan.Place{onHost, underSudo, inVM, inContainer} {
		path := "/tmp/é " + place.Host
		if _, err := m.run(t.Context(), m.plan(readAt(place, path))); !fault.Is(err, fault.NotFound) {
			t.Errorf("%v: reading nothing gave %v", place, err)
		}
		create, rival := m.plan(writeAt(place, path, "first 日本\n")), m.plan(writeAt(place, path, "rival"))
		if m.complete(create); m.drift(rival) == "" {
			t.Errorf("%v: a file that appeared is no drift", place)
		}
		if got := m.read(place, "/etc/..//"+path); got != (fileAnswer{Content: "first 日本\n", Size: 13}) {
			t.Errorf("%v: read %+v", place, got)
		}
		replace := m.plan(writeAt(place, path, "second"))
		if string(replace.Sealed.Previous) != "first 日本\n" || replace.Risk != plan.Destructive || replace.File.Content.Size != 6 {
			t.Errorf("%v: got %+v", place, replace)
		}
		m.keepsSealed(replace, "first", "second")
		if m.complete(m.plan(writeAt(place, path, "\x00\xff"))); m.drift(replace) == "" {
			t.Errorf("%v: a changed file is no drift", place)
		}
		if got := m.read(place, path); got != (fileAnswer{Content: "AP8=", Encoding: "base64", Size: 2}) {
			t.Errorf("%v: read %+v", place, got)
		}
		if m.complete(m.plan(writeAt(place, path, ""))); m.read(place, path) != (fileAnswer{}) {
			t.Errorf("%v: the file was not emptied", place)
		}
	}
}

func TestLargeFiles(t *testing.T) {
	server := startSimulatedHost(t)
	m := newMachines(t, server.Host(), nil)
	content := strings.Repeat("日", files.Limit)
	server.SetFile("/srv/large", content)
	if got := m.read(onHost, "/srv/large"); !got.Truncated || got.Size != len(content) || got.Content != content[:files.Limit-1] {
		t.Errorf("read %d of %d bytes as %q", len(got.Content), got.Size, got.Encoding)
	}
	step := m.plan(writeAt(onHost, "/srv/large", "small"))
	if server.SetFile("/srv/large", content+"more"); step.Sealed.Previous != nil || m.drift(step) == "" {
		t.Error("a large file is shown in part, or its growth is no drift")
	}
	m.complete(m.plan(writeAt(inVM, "/srv/large", content[:46080])))
	m.refuses(writeAt(inVM, "/srv/large", content[:46081]), fault.InvalidArgument, "46080")
}

func TestFilePaths(t *testing.T) {
	m := newMachines(t, startSimulatedHost(t).Host(), nil)
	for path, want := range map[string]string{
		"etc/motd": "absolute", "~/x": "absolute", `C:\x`: "absolute", "/etc/": "folder", "/etc/..": "folder",
		"/a\nb": "control", `/var/log/..\..\secret`: "backslash", `/var/log/x\..\..\..\secret`: "backslash",
	} {
		m.refuses(readAt(inVM, path), fault.InvalidArgument, want)
	}
	m.refuses(writeAt(onHost, "/etc", "x"), fault.Conflict, "not a regular file")
	for asked, want := range map[string]string{"/var/log/../../etc/shadow": "/etc/shadow", `C:\Temp\a.txt`: `C:\Temp\a.txt`} {
		if step := m.plan(readAt(inWindows, asked)); step.File.Path != want || step.Risk != plan.Access {
			t.Errorf("%s became %+v", asked, step.File)
		}
	}
}

func TestBlindPlanningEntersNoMachine(t *testing.T) {
	server := startSimulatedHost(t)
	m := newMachines(t, server.Host(), nil)
	server.Close()
	for _, place := range []plan.Place{onHost, underSudo, inVM, inContainer} {
		for _, op := range []plan.Operation{readAt(place, "/srv/../srv/x"), writeAt(place, "/srv/x", "new")} {
			step, err := m.inspector.Inspect(t.Context(), op, plan.Scope{Blind: true})
			if err != nil || step.File.Path != "/srv/x" || strings.Contains(fmt.Sprint(step.Preconditions), "Old file") {
				t.Errorf("%v: got %+v, %v", place, step, err)
			}
		}
	}
}

func TestLinksAreJudgedByWhereTheyLead(t *testing.T) {
	server := testenv.StartSSHD(t)
	m := newMachines(t, server.Host, nil)
	log, secret := server.Dir+"/app.log", server.Host.KeyFile
	read, write := m.plan(readAt(onHost, log)), m.plan(writeAt(onHost, log, "x"))
	if err := os.Symlink(secret, log); err != nil {
		t.Fatal(err)
	}
	for _, step := range []plan.Step{read, write} {
		if _, err := m.run(t.Context(), step); !fault.Is(err, fault.Conflict) || m.drift(step) == "" {
			t.Errorf("%s followed a link that came later: %v", step.Action, err)
		}
		if got := m.plan(step.Operation).File.Path; got != secret {
			t.Errorf("%s is judged as %s", step.Action, got)
		}
	}
	if _, err := os.Stat("/proc/mounts"); err == nil && m.read(onHost, "/proc/mounts").Size == 0 {
		t.Error("the kernel's own link was not followed")
	}
}

func TestWritesLaterInAPlan(t *testing.T) {
	server := startSimulatedHost(t)
	m := newMachines(t, server.Host(), nil)
	first := m.plan(writeAt(onHost, "/etc/motd", "one"))
	second := m.plan(writeAt(onHost, "/etc/motd", "two"), first)
	if string(second.Sealed.Previous) != "one" || m.drift(second) == "" {
		t.Errorf("the second write is not bound to the first: %+v", second)
	}
	m.complete(first)
	m.complete(second)

	third := m.plan(writeAt(onHost, "/etc/motd", "three"), m.plan(commandAt(onHost, "apt upgrade")))
	server.SetFile("/etc/motd", "upgraded")
	m.complete(third)

	stopped := plan.Place{VMID: 106}
	start := m.plan(plan.Operation{API: &plan.Request{Cluster: "lab", Method: http.MethodPost, Path: "/nodes/pve3/qemu/106/status/start"}})
	command := m.plan(commandAt(stopped, "true"), start)
	for _, step := range []plan.Step{start, command, m.plan(writeAt(stopped, "/etc/motd", "four"), start, command)} {
		m.complete(step)
	}
	if got := m.read(stopped, "/etc/motd").Content; got != "four" {
		t.Errorf("the VM's file holds %q", got)
	}
}
