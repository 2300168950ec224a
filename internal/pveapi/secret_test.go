package pveapi

import (
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSecretsAreSealed(t *testing.T) {
	for request, shown := range map[string]string{
		`PUT VM/config {"cipassword":"hunter2","ciuser":"dba"}`:      `{"cipassword":"********","ciuser":"dba"}`,
		`PUT CT/config {"env":"A=hunter2\u0000B=c"}`:                 `{"env":"A=********\u0000B=********"}`,
		`PUT /cluster/acme/plugins/dns {"data":"hunter2"}`:           `{"data":"********"}`,
		`PUT /cluster/options {"http_proxy":"http://a:hunter2@b:1"}`: `{"http_proxy":"http://a:********@b:1"}`,
		`PUT /access/domains/ad {"tfa":"type=yubico,key=hunter2"}`:   `{"tfa":"type=yubico,key=********"}`,

		`PUT /cluster/notifications/endpoints/webhook/ab {"secret":["hunter2"]}`:                                                              `{"secret":["********"]}`,
		`POST VM/remote_migrate {"target-bridge":"1","target-storage":"1","target-endpoint":"apitoken=PVEAPIToken=a@pve!t=hunter2,host=far"}`: `{"target-bridge":"1","target-endpoint":"apitoken=********,host=far","target-storage":"1"}`,
	} {
		given := operation(t, request)
		op := resolve(t, given, Newest).Operation()
		if got := jsonOf(t, op.API.Params); got != shown {
			t.Errorf("got %s, want %s", got, shown)
		}
		if got, want := jsonOf(t, op.WireParams()), jsonOf(t, given.API.Params); got != want {
			t.Errorf("would send %s, want %s", got, want)
		}
	}
}

func TestEverySuspectParameterWasConsidered(t *testing.T) {
	suspect := regexp.MustCompile(`pass|secret|key|token|ticket|otp`)
	public := strings.Fields("certkey config-keys hotplug keyboard lock-token master-pubkey public_key ssh-public-keys sshkeys tokenid tokens")
	for _, e := range Endpoints() {
		for _, p := range e.Params() {
			if p.Type == String && suspect.MatchString(p.Name) && !p.Secret && !slices.Contains(public, p.Name) && e.Path != vmPath+"/sendkey" {
				t.Errorf("%s: is %s a secret?", e, p.Name)
			}
		}
	}
}

func TestMask(t *testing.T) {
	for _, c := range []struct{ request, reply, want string }{
		{"GET VM/config", `{"cipassword":"x","memory":9007199254740993}`, `{"cipassword":"********","memory":9007199254740993}`},
		{"GET VM/pending", `[{"key":"cipassword","pending":"x"},{"key":"cores","value":2}]`, `[{"key":"cipassword","pending":"********"},{"key":"cores","value":2}]`},
		{"GET CT/config", `{"env":"A=x","lxc":[["lxc.environment","B=x"],["lxc.cap.drop","c"]]}`, `{"env":"A=********","lxc":[["lxc.environment","B=********"],["lxc.cap.drop","c"]]}`},
		{"GET VM/cloudinit/dump", `"user: a\npassword: x\n"`, `"user: a\npassword: ********\n"`},
		{"GET N/subscription", `{"key":"x","status":"active"}`, `{"key":"********","status":"active"}`},
		{"POST /access/users/a@pve/token/ci", `{"value":"x"}`, `{"value":"********"}`},
		{"POST /storage", `{"config":{"encryption-key":"x"}}`, `{"config":{"encryption-key":"********"}}`},
		{"GET /cluster/metrics/export", `{"data":[{"value":1}]}`, `{"data":[{"value":1}]}`},
		{"POST VM/status/start", `"UPID:a"`, `"UPID:a"`},
		{"PUT VM/config", `null`, `null`},
	} {
		request := operation(t, c.request).API
		e, err := Lookup(request.Method, request.Path)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.Mask(jsontext.Value(c.reply)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.request, got, err, c.want)
		}
	}
}
