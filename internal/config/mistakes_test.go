package config_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

func TestEachMistakeIsReportedOnceAtItsLine(t *testing.T) {
	enterFolder(t)
	const certificate = "\ntls = {cert_file = 'interlock.crt', key_file = 'interlock.key'}"
	const provider = "[oidc]\nissuer = 'https://login.example.com'\nclient_id = 'interlock'\n"
	// In want, … stands for any text.
	for _, test := range []struct{ text, want string }{
		{"\nwait = 45s", "2: not valid TOML: strings must be quoted"},
		{"policy.stock = True", "1: not valid TOML…true and false"},
		{"wait = “45s”", "1: not valid TOML…curly quotes"},
		{`data_dir = "C:\data"`, "1: not valid TOML…'single quotes'"},
		{"wait = '1s'\r\nwait = '2s'", "2: not valid TOML: key wait is already defined"},
		{"database_url = " + marker, "1: not valid TOML: unexpected character at start of value"},
		{"database_url = 1e999999", "1: not valid TOML: unable to parse float; in TOML"},

		{"lisen = 'x'", `1: lisen: unknown key; did you mean "listen"?`},
		{"Listen = 'x'", `1: Listen: unknown key; did you mean "listen"?`},
		{"\n[agent.bot]\nx = 1", `2: agent: unknown key; did you mean "agents"?`},
		{"[policy]\nlisten = 'x'", "2: policy.listen: …belongs at the top"},
		{with(cluster, "verify_ssl = false"), "5: proxmox.lab.verify_ssl: unknown key; choose from urls, "},
		{"[agents.bot]\ntoken = '" + marker + "'", `2: agents.bot.token: unknown key; did you mean "token_sha256"?`},
		{with(without(host, "known_hosts_file"), "known_hosts = 'known_hosts'"), `5: …did you mean "known_hosts_file"?`},
		{"[people]\nslack_id = 'U123'", "2: people.slack_id: …[people.NAME]"},
		{"[[agents]]", "1: agents: is a list, but must be a table"},
		{"slack = true", "1: slack: is a boolean, but must be a table"},
		{slack + "[slack.routes]\ntag = 'a'", "5: slack.routes: …[[slack.routes]]"},
		{"listen = 7470", "1: listen: is a number, but must be text"},
		{"policy.stock = 'yes'", "1: policy.stock: is text, but must be true or false"},
		{with(agent, "groups = 'dev'"), "3: agents.bot.groups: is text, but must be a list"},
		{with(agent, "groups = [\n'dev',\n2026-01-01]"), "5: agents.bot.groups[1]: is a date"},
		{with(agent, "max_pending = 1.5"), "3: …must be a whole number"},
		{"wait = 45", "1: wait: …with its unit"},
		{"wait = '-1s'", "1: wait: …with its unit"},
		{"wait = ''", "1: wait: …with its unit"},
		{"audit.keep_reads = '999999d'", "1: audit.keep_reads: must be shorter"},
		{"console.max_session = '0'", "1: console.max_session: must be longer"},

		{"listen = '7470'", "1: listen: must be an address and a port"},
		{"listen = '127.0.0.1:70000'", "1: listen: must be an address and a port"},
		{"listen = ':7470'", "1: listen: …tls.proxy"},
		{"listen = 'gate.example.com:7470'", "1: listen: …tls.proxy"},
		{"listen = '0.0.0.0:7470'\ntls.proxy = true", "1: listen: …set public_url"},
		{"public_url = 'https://example.com/gate'", "1: public_url: must have no path"},
		{"public_url = 'http://example.com'", "1: public_url: must start with https://"},
		{"public_url = 'http://localhost'" + certificate, "1: public_url: must start with https://"},
		{"[tls]\ncert_file = 'interlock.crt'", "1: tls.key_file: is missing"},
		{"data_dir = ''", "1: data_dir: is empty"},
		{"data_dir = '$HOME/data'", "1: data_dir: …expanded"},
		{"database_url = 'mysql://u:" + marker + "@db'", "1: database_url: must be a URL"},
		{"policy.dir = 'absent'", "1: policy.dir: …absent does not exist"},
		{"policy.dir = 'known_hosts'", "1: policy.dir: …must be a folder"},
		{"policy.bundle = 'known_hosts'", "1: policy.bundle_key_file: is missing"},
		{"[policy]\ndir = 'rules'\nbundle = 'known_hosts'\nbundle_key_file = 'known_hosts'", "3: policy.bundle: …keep one"},

		{"[agents.bot]", "1: agents.bot.token_sha256: is missing"},
		{with(agent, "token_sha256 = '"+marker+"'"), "2: …64 hex digits"},
		{with(agent, fmt.Sprintf("token_sha256 = '%x'", sha256.Sum256(nil))), "2: …empty token"},
		{with(agent, fmt.Sprintf("token_sha256 = '%x  -'", sha256.Sum256([]byte("\n")))), "2: …empty token"},
		{agent + "[people.a]\ntoken_sha256 = '" + strings.ToUpper(hash) + "'", "4: people.a.token_sha256: is the same as agents.bot.token_sha256 on line 2"},
		{"people.z.slack_id = 'U123'\npeople.a.slack_id = 'U123'", "2: people.a.slack_id: is the same as people.z.slack_id"},
		{"people.a.slack_id = '@oncall'", "1: people.a.slack_id: must be a member ID"},
		{"[people.a]", "1: people.a.token_sha256: …or a slack_id"},
		{`people."on\ncall".slack_id = 'U123'`, `1: people."on\ncall": must be a plain name`},
		{with(agent, "groups = ['dev, ops']"), "3: agents.bot.groups[0]: must be a plain name"},
		{with(agent, "owner = 'oncal'") + "[people.oncall]\nslack_id = 'U123'", `3: agents.bot.owner: …did you mean "oncall"?`},
		{with(agent, "max_pending = 0"), "3: …at least 1"},
		{with(agent, "calls_per_second = nan"), "3: …positive number"},

		{without(provider, "issuer"), "1: oidc.issuer: is missing"},
		{with(provider, "issuer = 'http://login.example.com'"), "3: oidc.issuer: must start with https://"},
		{with(provider, "issuer = 'https://a.example/.well-known/openid-configuration'"), "3: oidc.issuer: must end before"},
		{without(provider, "client_id"), "1: oidc.client_id: is missing"},
		{with(provider, "scopes = ['email groups']"), "4: oidc.scopes[0]: must be one scope"},
		{with(provider, "audience = 'interlock'"), "4: oidc.audience: is the same as client_id"},
		{with(provider, "groups_claim = 'roles'"), "1: oidc.groups: is missing"},
		{with(provider, "groups = {'/ops' = 'ops'}"), `4: oidc.groups."/ops": must be a plain name`},
		{with(provider, "groups = {ops = ''}"), "4: oidc.groups.ops: must be a group"},
		{with(provider, "max_session = '0'"), "4: oidc.max_session: must be longer"},
		{with(provider, "keep_groups = '0'"), "4: oidc.keep_groups: must be at least max_session"},
		{"people.a.oidc_email = 'a@example.com'", "1: people.a.oidc_email: needs an [oidc] table"},
		{"agents.a.oidc_subject = 'a'", "1: agents.a.oidc_subject: needs an [oidc] table"},
		{"agents.a.oidc_subject = 's'\npeople.b.oidc_subject = 's'\n" + provider, "2: people.b.oidc_subject: is the same as agents.a.oidc_subject"},
		{"people.a.oidc_email = 'a@example.com'\npeople.b.oidc_email = 'A@example.com'\n" + provider, "2: people.b.oidc_email: is the same as people.a"},
		{"people.a.oidc_subject = 's'\npeople.a.oidc_email = 'a@example.com'\n" + provider, "2: people.a.oidc_email: …keep one"},
		{"people.a.oidc_subject = 's '\n" + provider, "1: people.a.oidc_subject: …no space"},
		{"people.a.oidc_email = 'oncall'\n" + provider, "1: people.a.oidc_email: must be an address"},

		{without(cluster, "urls"), "1: proxmox.lab.urls: is missing"},
		{with(cluster, "urls = [\n'https://a:8006',\n'http://localhost:8006']"), "6: proxmox.lab.urls[1]: must start with https://"},
		{with(cluster, "urls = ['pve1:8006']"), "4: …must be a URL"},
		{with(cluster, "urls = ['https://pve1']"), "4: …add :8006"},
		{with(cluster, "urls = ['https://pve1:8006/nodes']"), "4: …no path"},
		{with(cluster, "urls = ['https://root:"+marker+"@pve1:8006']"), "4: …no user, password"},
		{with(cluster, "token_id = 'root@pam'"), "4: …USER@REALM!NAME"},
		{with(cluster, "token_id = 'a@pve!b="+marker+"'"), "4: …without the secret"},
		{without(cluster, "token_secret"), "1: proxmox.lab.token_secret: is missing"},
		{with(cluster, "token_secret = 'a@pve!b="+marker+"'"), "4: …the secret alone"},
		{with(cluster, "token_secret = 'a "+marker+"'"), "4: …contains a space"},
		{with(cluster, "token_secret = 'env:EMPTY'"), "4: …EMPTY is not set"},
		{with(cluster, "token_secret = 'env:xoxb-"+marker+"'"), "4: …name of an environment variable"},
		{with(cluster, "token_secret = '${PVE_TOKEN_SECRET}'"), "4: …env:NAME"},
		{with(cluster, "token_secret = 'file:absent'"), "4: …absent: no such file"},
		{with(cluster, "token_secret = 'file:known_hosts'"), "4: …is empty"},
		{with(cluster, "token_secret = 'file:two-lines'"), "4: …several lines"},
		{with(cluster, "fingerprints = ['AB:CD']"), "5: …64 hex digits"},
		{with(cluster, "ca_file = 'pve-root-ca.pem'\nfingerprints = ['"+hash+"']"), "6: …keep one"},
		{with(cluster, "tags = ['prod;db']"), "5: proxmox.lab.tags[0]: must be one tag"},

		{without(host, "address"), "1: ssh.web.address: is missing"},
		{with(host, "address = 'root:"+marker+"@web'"), "5: …no user"},
		{with(host, "address = 'ssh://web'"), "5: …no user or scheme"},
		{without(host, "user"), "1: ssh.web.user: is missing"},
		{without(host, "key_file"), "1: …agent_socket or password"},
		{with(without(host, "key_file"), "password = 'env:EMPTY'"), "5: ssh.web.password: …not set"},
		{with(without(host, "key_file"), "passphrase = 'x'"), "1: …passphrase unlocks it"},
		{with(host, "key_file = '''-----BEGIN KEY-----\n"+marker+"'''"), "5: …not a file's content"},
		{without(host, "known_hosts_file"), "1: ssh.web.known_hosts_file: is missing"},
		{with(host, "shell = 'bash'"), "6: …choose from posix, other"},
		{with(host, "networks = ['192.0.2.7']"), "6: …must be a network"},
		{with(host, "networks = ['192.0.2.7/24']"), "6: …192.0.2.0/24…192.0.2.7/32"},
		{with(host, "jump = 'wbe'"), `6: ssh.web.jump: …did you mean "web"?`},
		{with(host, "jump = 'web'"), "6: …loop: web -> web"},
		{with(host, "vmid = 100"), "1: ssh.web.cluster: is missing…none is configured"},
		{with(host, "vmid = 99") + cluster, "6: ssh.web.vmid: must be from 100"},
		{with(host, "vmid = 100\nnode = 'pve1'") + cluster, "7: …keep one of vmid and node"},
		{with(host, "cluster = 'lab'") + cluster, "6: …needs vmid or node"},
		{with(host, "cluster = 'labs'\nvmid = 100") + cluster, `6: …did you mean "lab"?`},

		{with(slack, "bot_token = 'env:SLACK_APP_TOKEN'"), "4: slack.bot_token: …xoxb-"},
		{without(slack, "app_token"), "1: slack.app_token: is missing"},
		{with(slack, "channel = '#ops'"), "4: …not its name"},
		{with(slack, "api_url = 'http://slack.com/api/'"), "5: …https://"},
		{with(slack, "groups = {dba = '@dba'}"), "5: slack.groups.dba: …user group's ID"},
		{slack + "[[slack.routes]]\ntag = 'a'\nchannel = 'C456'\n[[slack.routes]]\nchannel = 'C456'", "8: slack.routes[1].rule: is missing"},
		{with(slack, "routes = [\n{tag = 'a'}]"), "6: slack.routes[0].channel: is missing"},
		{with(slack, "routes = [{tag = 'a', rule = 'b', channel = 'C456'}]"), "5: …not both"},
		{"[notify]", "1: notify.url: is missing"},
		{"notify.url = 'http://example.com/" + marker + "'", "1: notify.url: must start with https://"},
		{"notify.url = 'env:NOTIFY_URL'\nnotify.format = 'JSON'", `2: notify.format: …did you mean "json"?`},
	} {
		_, err := load(t, test.text)
		got := fmt.Sprint(err)
		if !hasInOrder(got, "c.toml:"+test.want) || strings.Contains(got, "\n") || strings.Contains(got, marker) {
			t.Errorf("%s\n got: %s\nwant: c.toml:%s", test.text, got, test.want)
		}
	}
}

func hasInOrder(text, pattern string) (found bool) {
	for part := range strings.SplitSeq(pattern, "…") {
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

func TestAllMistakesAreReportedTogether(t *testing.T) {
	enterFolder(t)
	other := strings.Replace(host, "ssh.web", "ssh.db", 1)
	_, err := load(t, "\ufeffwait = true\r\n"+with(host, "jump = 'db'")+with(other, "jump = 'web'\nsudo = 1\nshel = 'other'"))
	equal(t, strings.Split(fmt.Sprint(err), "\n"), []string{
		`c.toml:1: wait: must be a length of time with its unit, such as "45s", "1h30m" or "90d"`,
		`c.toml:7: ssh.web.jump: the jump hosts form a loop: db -> web -> db`,
		`c.toml:13: ssh.db.jump: the jump hosts form a loop: web -> db -> web`,
		`c.toml:14: ssh.db.sudo: is a number, but must be true or false`,
		`c.toml:15: ssh.db.shel: unknown key; did you mean "shell"?`,
	})
}
