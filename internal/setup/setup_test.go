package setup

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"interlock/internal/config"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
	"interlock/internal/testenv"
)

// scripted returns flags that leave nothing to ask.
func scripted(t *testing.T, pve *pvesim.Server) Options {
	t.Helper()
	cluster := pve.Cluster()
	return Options{
		Config: filepath.Join(t.TempDir(), "etc", "config.toml"), DataDir: "data", Cluster: "lab", ProxmoxURL: cluster.URLs[0],
		Fingerprint: strings.ToUpper(cluster.Fingerprints[0]), TokenID: cluster.TokenID, TokenSecret: cluster.TokenSecret,
	}
}

func run(t *testing.T, o Options) (string, error) {
	t.Helper()
	var out strings.Builder
	err := Run(t.Context(), o, Dialog{Out: &out, Read: func(string, bool) (string, error) { return "", io.EOF }})
	return out.String(), err
}

func written(t *testing.T, o Options) *config.Config {
	t.Helper()
	if out, err := run(t, o); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cfg, err := config.Load(o.Config)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestTheCAIsPreferredWhereItCanBeHad(t *testing.T) {
	pve := pvetest.Start(t)
	lab := written(t, scripted(t, pve)).Proxmox["lab"]
	if ca, _ := os.ReadFile(lab.CAFile); !bytes.Equal(ca, pve.CAPEM()) || len(lab.Fingerprints) > 0 {
		t.Errorf("got %+v", lab)
	}

	o := scripted(t, pve)
	o.Fingerprint, o.CAFile = "", lab.CAFile
	if given := written(t, o).Proxmox["lab"]; filepath.Dir(given.CAFile) != filepath.Dir(o.Config) {
		t.Errorf("with a CA given, got %+v", given)
	}

	pve.Intercept(func(r pvesim.Request) pvesim.Fault {
		if strings.HasSuffix(r.Path, "/certificates/info") {
			return pvesim.Status(595, "No route to host")
		}
		return nil
	})
	if pinned := written(t, scripted(t, pve)).Proxmox["lab"]; pinned.CAFile != "" || !slices.Equal(pinned.Fingerprints, pve.Cluster().Fingerprints[:1]) {
		t.Errorf("with no CA to be had, got %+v", pinned)
	}
}

func TestListeners(t *testing.T) {
	pve := pvetest.Start(t)
	o := scripted(t, pve)
	o.Listen, o.PublicURL, o.Person, o.DataDir = ":7470", "https://gate.example.com:7470/", "on.call", `/srv/a "b"\c`
	if cfg := written(t, o); cfg.TLS.CertFile == "" || cfg.Agents["assistant"].Owner != "on.call" || cfg.DataDir != o.DataDir {
		t.Errorf("got %+v", cfg)
	}
	o = scripted(t, pve)
	o.PublicURL = "https://gate.example.com"
	if cfg := written(t, o); !cfg.TLS.Proxy || cfg.TLS.CertFile != "" {
		t.Errorf("behind a proxy, got %+v", cfg.TLS)
	}
}

func TestARefusalWritesNothing(t *testing.T) {
	otherCA := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(otherCA, pvetest.Start(t).CAPEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]struct {
		change func(*Options)
		// tried is set if the token may have been sent.
		tried bool
	}{
		"pass --proxmox-url":       {change: func(o *Options) { o.ProxmoxURL = "" }},
		"--proxmox-url: it must":   {change: func(o *Options) { o.ProxmoxURL = strings.Replace(o.ProxmoxURL, "https", "http", 1) }},
		"was not confirmed":        {change: func(o *Options) { o.Fingerprint = "" }},
		"not the --fingerprint":    {change: func(o *Options) { o.Fingerprint = strings.Repeat("ab", 32) }},
		"--ca-file does not vouch": {change: func(o *Options) { o.CAFile = otherCA }},
		"pass --token-secret-file": {change: func(o *Options) { o.TokenSecret = "" }},
		"--token-id":               {change: func(o *Options) { o.TokenID = "gate" }},
		"--agent":                  {change: func(o *Options) { o.Agent = "a]\n[b" }},
		"pass --public-url":        {change: func(o *Options) { o.Listen = "0.0.0.0:7470" }},
		"refuses it as the secret": {change: func(o *Options) { o.TokenSecret = "wrong" }, tried: true},
		"listen: must be":          {change: func(o *Options) { o.Listen = "127.0.0.1:99999" }, tried: true},
	} {
		t.Run(want, func(t *testing.T) {
			pve := pvetest.Start(t)
			o := scripted(t, pve)
			c.change(&o)
			if _, err := run(t, o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if _, err := os.Stat(filepath.Dir(o.Config)); err == nil {
				t.Error("something was written")
			}
			if !c.tried && len(pve.Requests()) > 0 {
				t.Errorf("Proxmox got %v", pve.Requests())
			}
		})
	}
}

func TestNoFileIsReplaced(t *testing.T) {
	pve := pvetest.Start(t)
	for _, name := range []string{"config.toml", secretFile, caFile, keyFile} {
		o := scripted(t, pve)
		dir := t.TempDir()
		o.Config, o.SelfSigned = filepath.Join(dir, "config.toml"), new(true)
		if err := os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := run(t, o)
		left, _ := fs.Glob(os.DirFS(dir), "*")
		if kept, _ := os.ReadFile(filepath.Join(dir, name)); err == nil || string(kept) != "mine" || len(left) != 1 {
			t.Errorf("with %s there: %v; it holds %q, among %v", name, err, kept, left)
		}
	}
}

func TestLabRulesAreTheCookbooks(t *testing.T) {
	recipe, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "cookbook", "one-person-lab", "lab.rego"))
	if err != nil || !bytes.Equal(recipe, labRules) {
		t.Errorf("lab.rego differs from the cookbook's (%v)", err)
	}
}

func TestTheManualHasTheCommands(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "install.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range TokenCommands("interlock@pve!gate", 9) {
		if !bytes.Contains(manual, []byte(command+"\n")) {
			t.Errorf("docs/install.md lacks %s", command)
		}
	}
}

// Proxmox refuses a whole role for one privilege that its version does not know.
func TestPrivilegesAreProxmoxs(t *testing.T) {
	for major, name := range map[int]string{8: "proxmox/api-schema-8.4.json", 9: "proxmox/api-schema.json"} {
		schema, err := os.ReadFile(testenv.Reference(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for _, need := range Needs(major) {
			for _, privilege := range need.Privileges {
				if !bytes.Contains(schema, []byte(privilege)) {
					t.Errorf("version %d has no %s", major, privilege)
				}
			}
		}
	}
}
