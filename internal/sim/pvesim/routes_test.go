package pvesim

import (
	"net/url"
	"strings"
	"testing"

	"interlock/internal/testenv"
)

// Each simulated endpoint exists in Proxmox, and survives a request with no parameters.
func TestEndpointsAreProxmoxs(t *testing.T) {
	schema, err := loadSchema(testenv.Reference(t, "proxmox/api-schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	for guestType, vmid := range map[string]string{QEMU: "100", LXC: "200"} {
		fill := strings.NewReplacer("{type}", guestType, "{node}", "pve1", "{vmid}", vmid, "{storage}", "ceph",
			"{sid}", "vm:101", "{poolid}", "dev", "{userid}", administrator)
		for _, e := range endpoints {
			r := Request{Via: "pve1", Method: e.method, Path: fill.Replace(e.path), Params: url.Values{}}
			if found, _ := schema.find(r.Method, r.Path); found == nil {
				t.Errorf("%s is not in the schema", r)
			}
			s, err := Start(Options{})
			if err != nil {
				t.Fatal(err)
			}
			if _, _, err := s.answer(r, r.Path); err != nil && strings.Contains(err.Error(), "not implemented") {
				t.Errorf("%s: %v", r, err)
			}
			s.Close()
		}
	}
}

func BenchmarkAnswer(b *testing.B) {
	s, err := Start(Options{Guests: 5000, NoLog: true})
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	for _, path := range []string{"/nodes", "/cluster/resources", "/nodes/pve1/qemu/100/config"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := s.answer(Request{Method: "GET", Path: path}, path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
