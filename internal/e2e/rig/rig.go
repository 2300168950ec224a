// Package rig runs the built program against simulated backends, for tests.
package rig

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"interlock/internal/config"
	"interlock/internal/identity"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
	"interlock/internal/sim/slacksim"
	"interlock/internal/sim/sshsim"
	"interlock/internal/testenv"
)

// The agents and people of every rig. Each one's token is [Token] of the name.
const (
	Assistant = "assistant" // an agent, owned by Oncall
	Other     = "other"     // another agent
	Oncall    = "oncall"    // in ops and admin
	DBA       = "dba"       // in dba
	Backup    = "backup"    // in ops
)

// Token returns the bearer token of an agent or a person.
func Token(name string) string { return "ilk_test_" + name }

// SlackID returns a person's id in Slack.
func SlackID(name string) string { return "U00" + strings.ToUpper(name) }

// Options shape a rig. Its cluster is named lab, and its SSH host web1.
type Options struct {
	// Wait is how long a call is held. The default is so short that a call that needs approval answers pending at once.
	Wait time.Duration
	// Rules is Rego that follows "package interlock".
	Rules string
	// Agent is more TOML for the section of Assistant, and More for the end of the file.
	Agent, More string
	Cluster     pvesim.Options
	Slack       bool
	// OpenSSH makes web1 a real server, whose commands run on this machine.
	OpenSSH bool
	// Store is [Bolt] or [Postgres]. The default is what INTERLOCK_TEST_STORE says, or else Bolt.
	Store string
}

// Rig is a daemon and its backends.
type Rig struct {
	*Daemon
	PVE *pvesim.Server
	// Host is set unless OpenSSH is.
	Host    *sshsim.Server
	OpenSSH *testenv.SSHD
	Slack   *slacksim.Server
	// Postgres and Database, its URL, are set if the store is there.
	Postgres *testenv.Postgres
	Database string
	// Dir holds config.toml, rules and data.
	Dir string
}

// Start returns a rig whose daemon is ready. All of it ends with the test.
func Start(tb testing.TB, o Options) *Rig {
	tb.Helper()
	r := Prepare(tb, o)
	r.Start()
	return r
}

// Prepare is [Start] but for starting the daemon.
func Prepare(tb testing.TB, o Options) *Rig {
	tb.Helper()
	r := &Rig{PVE: pvetest.StartWith(tb, o.Cluster), Dir: tb.TempDir()}
	o.Wait = cmp.Or(o.Wait, 50*time.Millisecond)
	file := settings{Options: o, Listen: FreeAddress(tb), Lab: r.PVE.Cluster()}
	var err error
	if o.OpenSSH {
		r.OpenSSH = testenv.StartSSHD(tb)
		file.Host = r.OpenSSH.Host
	} else {
		r.Host, err = sshsim.Start(tb.TempDir(), "web1")
		check(tb, err)
		tb.Cleanup(r.Host.Close)
		file.Host = r.Host.Host()
	}
	if o.Slack {
		r.Slack, err = slacksim.Start()
		check(tb, err)
		tb.Cleanup(r.Slack.Close)
		file.Chat = r.Slack.Config()
	}
	var text strings.Builder
	check(tb, configFile.Execute(&text, file))
	r.Daemon = &Daemon{t: tb, URL: "http://" + file.Listen, Config: filepath.Join(r.Dir, "config.toml")}
	check(tb, os.WriteFile(r.Config, []byte(text.String()), 0o600))
	check(tb, os.Mkdir(filepath.Join(r.Dir, "rules"), 0o700))
	r.WriteRules(o.Rules)
	r.chooseStore(o.Store)
	tb.Cleanup(r.cleanUp)
	return r
}

// WriteRules replaces the user's own Rego.
func (r *Rig) WriteRules(rules string) {
	r.t.Helper()
	check(r.t, os.WriteFile(filepath.Join(r.Dir, "rules", "local.rego"), []byte("package interlock\n\n"+rules+"\n"), 0o600))
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(tb, err)
	defer listener.Close()
	return listener.Addr().String()
}

type settings struct {
	Options
	Listen string
	Lab    config.Cluster
	Host   config.Host
	Chat   config.Slack
}

var configFile = template.Must(template.New("").Funcs(template.FuncMap{
	"hash":    func(name string) string { return identity.HashToken(Token(name)) },
	"slackID": SlackID,
	"reveal":  func(s config.Secret) string { return string(s) },
}).Parse(`listen = "{{.Listen}}"
wait = "{{.Wait}}"

[policy]
dir = "rules"

[agents.assistant]
token_sha256 = "{{hash "assistant"}}"
owner = "oncall"
{{.Agent}}

[agents.other]
token_sha256 = "{{hash "other"}}"

[people.oncall]
token_sha256 = "{{hash "oncall"}}"
groups = ["ops", "admin"]
slack_id = "{{slackID "oncall"}}"

[people.dba]
token_sha256 = "{{hash "dba"}}"
groups = ["dba"]
slack_id = "{{slackID "dba"}}"

[people.backup]
token_sha256 = "{{hash "backup"}}"
groups = ["ops"]
slack_id = "{{slackID "backup"}}"

[proxmox.lab]
urls = [{{range .Lab.URLs}}"{{.}}", {{end}}]
token_id = "{{.Lab.TokenID}}"
token_secret = "{{reveal .Lab.TokenSecret}}"
fingerprints = [{{range .Lab.Fingerprints}}"{{.}}", {{end}}]

[ssh.web1]
address = "{{.Host.Address}}"
user = "{{.Host.User}}"
key_file = '{{.Host.KeyFile}}'
known_hosts_file = '{{.Host.KnownHostsFile}}'
{{if .Slack}}
[slack]
bot_token = "{{reveal .Chat.BotToken}}"
app_token = "{{reveal .Chat.AppToken}}"
channel = "{{.Chat.Channel}}"
api_url = "{{.Chat.APIURL}}"
{{end}}
{{.More}}
`))

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
