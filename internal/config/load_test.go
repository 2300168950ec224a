package config_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"interlock/internal/config"
	"interlock/internal/testenv"
)

const (
	marker  = "hunter2"
	cluster = "[proxmox.lab]\nurls = ['https://pve1:8006']\ntoken_id = 'a@pve!b'\ntoken_secret = 's'\n"
	host    = "[ssh.web]\naddress = 'web'\nuser = 'deploy'\nkey_file = 'id_ed25519'\nknown_hosts_file = 'known_hosts'\n"
	slack   = "[slack]\nbot_token = 'xoxb-1'\napp_token = 'xapp-1'\nchannel = 'C123'\n"
)

var (
	hash  = strings.Repeat("ab", 32)
	agent = "[agents.bot]\ntoken_sha256 = '" + hash + "'\n"
)

// enterFolder makes a working folder, and home, with all that the tests' files refer to.
func enterFolder(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	tb.Chdir(dir)
	for _, name := range []string{"id_ed25519", "known_hosts", "pve-root-ca.pem", "interlock.crt", "interlock.key", "rules/a.rego", "novnc/vnc.html"} {
		write(tb, name, "")
	}
	write(tb, "passphrase", "\ufeff "+marker+" \r\n")
	write(tb, "two-lines", marker+"\n"+marker+"\n")
	for name, value := range map[string]string{
		"HOME": dir, "PVE_TOKEN_SECRET": marker, "DATABASE_URL": "postgres://u:" + marker + "@db/x", "OIDC_CLIENT_SECRET": marker, "EMPTY": "",
		"SLACK_BOT_TOKEN": "xoxb-" + marker, "SLACK_APP_TOKEN": "xapp-" + marker, "NOTIFY_URL": "https://ntfy.example.com/" + marker,
	} {
		tb.Setenv(name, value)
	}
	return dir
}

func write(tb testing.TB, path, text string) {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		tb.Fatal(err)
	}
}

func load(tb testing.TB, text string) (*config.Config, error) {
	tb.Helper()
	write(tb, "c.toml", text)
	return config.Load("c.toml")
}

func mustLoad(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Prefix{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func repositoryFile(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// wholeExample is the example with every optional setting switched on.
func wholeExample(tb testing.TB) string {
	tb.Helper()
	return regexp.MustCompile(`(?m)^# (\w+ = |\[)`).ReplaceAllString(repositoryFile(tb, "config.example.toml"), "$1")
}

func TestEmptyFileGivesTheDefaults(t *testing.T) {
	dir := enterFolder(t)
	want := config.Default()
	want.DataDir, want.KeyFile = filepath.Join(dir, "data"), filepath.Join(dir, "data", "key")
	equal(t, mustLoad(t, ""), want)
	equal(t,
		[]any{want.PublicURL, want.Wait.Duration, want.Policy.Stock, want.Audit.KeepReads.Hours(), want.Console.MaxSession.Duration},
		[]any{"http://127.0.0.1:7470", 45 * time.Second, true, 90 * 24.0, time.Hour})
}

func TestExample(t *testing.T) {
	dir := enterFolder(t)
	c := mustLoad(t, repositoryFile(t, "config.example.toml"))
	equal(t, c.Agents["assistant"], config.Agent{
		TokenSHA256: fmt.Sprintf("%064d", 1), Owner: "oncall", Groups: []string{"dev"}, Wait: c.Wait, MaxPending: 50,
	})
	equal(t, c.Proxmox["lab"], config.Cluster{
		URLs:    []string{"https://pve1.example.com:8006", "https://pve2.example.com:8006"},
		TokenID: "interlock@pve!gate", TokenSecret: marker, CAFile: filepath.Join(dir, "pve-root-ca.pem"),
	})

	c = mustLoad(t, wholeExample(t))
	equal(t, c.SSH["web1"], config.Host{
		Address: "web1.example.com:22", User: "deploy", KeyFile: filepath.Join(dir, "id_ed25519"), Passphrase: " " + marker + " ",
		KnownHostsFile: filepath.Join(dir, "known_hosts"), Jump: "bastion", Sudo: true, Shell: config.ShellPOSIX,
		Networks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, Tags: []string{"prod"}, Cluster: "lab", VMID: 101,
	})
	equal(t, c.Slack, &config.Slack{
		BotToken: "xoxb-" + marker, AppToken: "xapp-" + marker, Channel: "C0123456789", APIURL: "https://slack.com/api/",
		Routes: []config.Route{{Tag: "prod", Channel: "C0987654321"}}, Groups: map[string]string{"ops": "S0123456789"},
	})
	equal(t, c.OIDC, &config.OIDC{
		Issuer: "https://login.example.com/realms/ops", ClientID: "interlock", ClientSecret: marker, Scopes: []string{"openid", "email", "groups"},
		GroupsClaim: "groups", Groups: map[string]string{"dba": "database-admins"}, Audience: "https://interlock.example.com/mcp",
		MaxSession: config.Duration{Duration: 12 * time.Hour}, KeepGroups: config.Duration{Duration: 24 * time.Hour},
	})
	equal(t, c.Agents["assistant"].Elicitation, new(false))
}

func TestConfigPrintsNoSecret(t *testing.T) {
	enterFolder(t)
	c := mustLoad(t, wholeExample(t))
	encoded, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	if printed := fmt.Sprintf("%+v %#v %v %q %s", c, c, c.Slack, c.Notify, encoded); strings.Contains(printed, marker) {
		t.Error(printed)
	}
}

func TestWaysOfSavingTheFile(t *testing.T) {
	enterFolder(t)
	text := wholeExample(t)
	want := mustLoad(t, text)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": utf16, "no last newline": strings.TrimSpace(text),
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustLoad(t, saved), want) })
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	dir := enterFolder(t)
	write(t, "etc/c.toml", "data_dir = 'state'\ndatabase_url = 'file:url'")
	write(t, "etc/url", "postgres://db/x\n")
	c, err := config.Load("etc/c.toml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []string{c.KeyFile, string(c.DatabaseURL)}, []string{filepath.Join(dir, "etc/state/key"), "postgres://db/x"})

	if _, err := config.Load("absent.toml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

// with replaces the line of a table that sets the same key, or adds the line.
func with(table, line string) string {
	name, _, _ := strings.Cut(line, " ")
	return without(table, name) + line + "\n"
}

func without(table, name string) string {
	return regexp.MustCompile(`(?m)^`+name+` = .*\n`).ReplaceAllString(table, "")
}

func TestValuesAreBroughtToOneForm(t *testing.T) {
	dir := enterFolder(t)
	colons := strings.Repeat("AB:", 31) + "AB"
	const certificate = "\ntls = {cert_file = 'interlock.crt', key_file = 'interlock.key'}"
	for _, test := range []struct{ text, field, want string }{
		{"listen = '[::1]:80'", "PublicURL", "http://[::1]"},
		{"listen = 'localhost:0'", "PublicURL", "http://localhost:0"},
		{"listen = '192.0.2.1:7470'" + certificate, "PublicURL", "https://192.0.2.1:7470"},
		{"listen = ':7470'\npublic_url = 'HTTPS://Gate.Example.com:443/'\ntls.proxy = true", "PublicURL", "https://gate.example.com"},
		{"data_dir = '~/state/'", "KeyFile", filepath.Join(dir, "state/key")},
		{"key_file = '/etc/key'", "KeyFile", "/etc/key"},
		{"policy.stock = false", "Policy.Stock", "false"},
		{"policy = {bundle = 'interlock.crt', bundle_key_file = 'interlock.key'}", "Policy.Bundle", filepath.Join(dir, "interlock.crt")},
		{"audit.keep_reads = 0", "Audit.KeepReads", "0s"},
		{"audit.keep_changes = '1d12h'", "Audit.KeepChanges", "36h0m0s"},
		{"wait = '9s'\n" + agent, "Agents.bot.Wait", "9s"},
		{with(agent, "wait = '0s'"), "Agents.bot.Wait", "0s"},
		{with(agent, "calls_per_second = 5"), "Agents.bot.CallsPerSecond", "5"},
		{with(agent, "calls_per_second = 0.5"), "Agents.bot.CallsPerSecond", "0.5"},
		{with(agent, "token_sha256 = '"+strings.ToUpper(hash)+"'"), "Agents.bot.TokenSHA256", hash},
		{"people.a.slack_id = 'U123'\npeople.b.slack_id = 'W123'", "People.b.SlackID", "W123"},
		{
			with(cluster, "urls = ['https://A:8006/', 'https://b:8006/api2/json/', 'https://[::1]:443/#v1:0:18']"),
			"Proxmox.lab.URLs", "[https://a:8006 https://b:8006 https://[::1]:443]",
		},
		{with(cluster, "fingerprints = ['"+colons+"', 'sha256 Fingerprint="+colons+"']"), "Proxmox.lab.Fingerprints", fmt.Sprint([]string{hash, hash})},
		{with(cluster, "token_id = 'svc@example.com@ad!gate'"), "Proxmox.lab.TokenID", "svc@example.com@ad!gate"},
		{with(cluster, "token_secret = 'file:~/passphrase'"), "Proxmox.lab.TokenSecret", marker},
		{with(cluster, "tags = ['Prod', 'prod', 'DB']"), "Proxmox.lab.Tags", "[prod db]"},
		{host, "SSH.web.Address", "web:22"},
		{with(host, "address = '2001:db8::1'"), "SSH.web.Address", "[2001:db8::1]:22"},
		{with(host, "address = '[2001:db8::1]'"), "SSH.web.Address", "[2001:db8::1]:22"},
		{with(host, "address = 'web:2222'"), "SSH.web.Address", "web:2222"},
		{with(without(host, "key_file"), "password = 'a b$c'"), "SSH.web.Password", "a b$c"},
		{cluster + with(host, "node = 'pve1'"), "SSH.web.Cluster", "lab"},
		{with(slack, "api_url = 'http://127.0.0.1:1/api'"), "Slack.APIURL", "http://127.0.0.1:1/api/"},
		{with(slack, "routes = [{tag = 'Prod', channel = 'C456'}]"), "Slack.Routes", "[{ prod C456}]"},
		{"notify.url = 'https://ntfy.example.com/x?auth=y'", "Notify.Format", "text"},
	} {
		t.Run(test.field, func(t *testing.T) { equal(t, field(mustLoad(t, test.text), test.field), test.want) })
	}
}

// field prints the value at a dotted path of fields and map keys, unmasked.
func field(c *config.Config, path string) string {
	value := reflect.ValueOf(c)
	for name := range strings.SplitSeq(path, ".") {
		if value = reflect.Indirect(value); value.Kind() == reflect.Map {
			value = value.MapIndex(reflect.ValueOf(name))
		} else {
			value = value.FieldByName(name)
		}
	}
	if value.Kind() == reflect.String {
		return value.String()
	}
	return fmt.Sprint(value)
}

func TestEveryKeyIsDocumented(t *testing.T) {
	docs := repositoryFile(t, "docs/configuration.md")
	var visit func(reflect.Type)
	visit = func(table reflect.Type) {
		switch table.Kind() {
		case reflect.Map, reflect.Slice, reflect.Pointer:
			visit(table.Elem())
		case reflect.Struct:
			for f := range table.Fields() {
				if name := f.Tag.Get("toml"); name != "" {
					if !regexp.MustCompile("[`.[]" + name + "[`.\\]]").MatchString(docs) {
						t.Errorf("%s.%s is not documented", table.Name(), name)
					}
					visit(f.Type)
				}
			}
		}
	}
	visit(reflect.TypeFor[config.Config]())
}

func FuzzLoad(f *testing.F) {
	f.Add(wholeExample(f))
	f.Add("slack.routes = [[], {a = [1, {b.c = 2}]}]\n[[ssh.a]]\n[ssh.a.b]\n")
	path := filepath.Join(f.TempDir(), "c.toml")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/dev") || strings.Contains(text, "/proc") {
			t.Skip("reading a device may block")
		}
		write(t, path, text)
		_, err := config.Load(path)
		if err == nil {
			return
		}
		wrong, ok := errors.AsType[*config.Error](err)
		if !ok {
			t.Fatalf("an error with no line: %v", err)
		}
		for _, m := range wrong.Mistakes {
			if m.Line < 1 || m.Line > strings.Count(text, "\n")+1 {
				t.Errorf("a mistake outside the file: %+v", m)
			}
		}
	})
}
