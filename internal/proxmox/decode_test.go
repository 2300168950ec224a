package proxmox

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/testenv"
)

func TestDecodeAcceptsEverySpelling(t *testing.T) {
	got, err := Decode[Resource]([]byte(`{"vmid":"101","name":7,"template":"","shared":"1","mem":1.5e3,"cpu":"0.5","uptime":null,"disk":" ","maxcpu":"NaN","tags":"a;b c"}`))
	if want := (Resource{VMID: 101, Name: "7", Shared: true, Mem: 1500, CPU: 0.5, Tags: List{"a", "b", "c"}}); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Decode[Resource]([]byte(`{"vmid":"hunter2"}`)); !fault.Is(err, fault.BackendError) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("for a word in a number's place: %v", err)
	}
}

// Each recorded answer goes through the type that reads it, and every field
// must come out with the value that was recorded.
func TestRecordedAnswers(t *testing.T) {
	readers := map[string]func(*testing.T, jsontext.Value){
		"/version":                    roundTrip[Version],
		"/nodes":                      roundTrip[[]Resource],
		"/cluster/resources":          roundTrip[[]Resource],
		"/nodes/*/qemu":               roundTrip[[]Resource],
		"/nodes/*/lxc":                roundTrip[[]Resource],
		"/cluster/nextid":             roundTrip[int],
		"/storage":                    roundTrip[[]Storage],
		"/nodes/*/storage":            roundTrip[[]Storage],
		"/nodes/*/storage/*/content":  roundTrip[[]Volume],
		"/nodes/*/*/*/status/current": roundTrip[GuestStatus],
		"/nodes/*/*/*/config":         roundTrip[Config],
		"/nodes/*/*/*/snapshot":       roundTrip[[]Snapshot],
		"/nodes/*/tasks":              roundTrip[[]Task],
		"/nodes/*/tasks/*/status":     roundTrip[Task],
	}
	files, _ := filepath.Glob(filepath.Join(testenv.Reference(t, "proxmox/recorded"), "*", "*.json"))
	used := map[string]int{}
	for _, file := range files {
		var exchanges []struct {
			Method string         `json:"method"`
			Path   string         `json:"path"`
			Status int            `json:"status"`
			Reason string         `json:"reason"`
			Body   jsontext.Value `json:"body"`
		}
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &exchanges) != nil {
			t.Fatalf("%s cannot be read", file)
		}
		for _, x := range exchanges {
			route, _, _ := strings.Cut(path.Clean(x.Path), "?")
			reply := parseAnswer(x.Status, x.Reason, x.Body)
			data, err := new(transport).outcome(message{method: x.Method, path: route}, reply)
			if want := recordedFault(x.Status, x.Reason); !reply.conclusive() || (err != nil || want != "") && !fault.Is(err, want) {
				t.Errorf("%s %s: got %v, want %q", x.Method, x.Path, err, want)
			}
			if text := Text(data); strings.HasPrefix(text, "UPID") {
				if upid, err := ParseUPID(text); err != nil || !strings.HasPrefix(route, "/nodes/"+upid.Node+"/") {
					t.Errorf("%s: got %+v, %v", text, upid, err)
				}
			}
			for pattern, read := range readers {
				if matches, _ := path.Match(pattern, route); matches && x.Method == http.MethodGet && err == nil {
					used[pattern]++
					read(t, data)
				}
			}
		}
	}
	if len(used) != len(readers) {
		t.Errorf("only these were recorded: %v", used)
	}
}

func recordedFault(status int, reason string) fault.Code {
	switch {
	case status == 200:
		return ""
	case status == 400:
		return fault.InvalidArgument
	case strings.HasPrefix(reason, "Configuration file"):
		return fault.GuestNotFound
	case strings.Contains(reason, "already exists on node"):
		return fault.Conflict
	default:
		return fault.BackendError
	}
}

func roundTrip[T any](t *testing.T, data jsontext.Value) {
	t.Helper()
	value, err := Decode[T](data)
	if err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	var recorded, decoded any
	encoded, _ := json.Marshal(value)
	if json.Unmarshal(data, &recorded) != nil || json.Unmarshal(encoded, &decoded) != nil || !sameValue(recorded, decoded) {
		t.Errorf("%s was decoded as %s", data, encoded)
	}
}

func sameValue(recorded, decoded any) bool {
	text := fmt.Sprint(recorded)
	switch decoded := decoded.(type) {
	case map[string]any:
		for name, field := range recorded.(map[string]any) {
			if value, kept := decoded[name]; kept && !sameValue(field, value) {
				return false
			}
		}
		return true
	case []any:
		items, isArray := recorded.([]any)
		if !isArray {
			return fmt.Sprint(decoded) == "["+strings.NewReplacer(";", " ", ",", " ").Replace(strings.TrimSpace(text))+"]"
		}
		for i := range min(len(items), len(decoded)) {
			if !sameValue(items[i], decoded[i]) {
				return false
			}
		}
		return len(items) == len(decoded)
	case bool:
		return decoded == (text == "1")
	case float64:
		number, _ := strconv.ParseFloat(text, 64)
		return decoded == number
	default:
		if number, isNumber := recorded.(float64); isNumber {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		return decoded == text
	}
}

func FuzzParseUPID(f *testing.F) {
	f.Add("UPID:pve-1:0000AB12:1000CD340:65000000:imgdel:100@local:interlock@pve!gate:")
	f.Add("UPID:pve1:0000AB12:0000CD34:65000000:qmstart:../../../access:root@pam:")
	f.Add("UPID:pve1:0000AB12:0000CD34:65000000:vzdump::root@pam:\n")
	f.Fuzz(func(t *testing.T, text string) {
		upid, err := ParseUPID(text)
		if err != nil {
			return
		}
		fields := strings.Split(text, ":")
		if p := upid.path(); path.Clean(p) != p || strings.Count(p, "/") != 4 || strings.ContainsAny(p, " \r\n\x00") {
			t.Errorf("%q gives the path %q", text, p)
		}
		if len(fields) != 9 || upid.String() != text || [4]string{upid.Node, upid.Type, upid.ID, upid.User} != [4]string{fields[1], fields[5], fields[6], fields[7]} {
			t.Errorf("%q gives %#v", text, upid)
		}
	})
}
