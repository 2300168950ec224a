// Package config reads Interlock's TOML file. What [Load] returns is complete:
// defaults are filled in, paths are absolute and secrets are read.
package config

import "net/netip"

// Config is the whole file.
type Config struct {
	Listen    string `toml:"listen"`
	PublicURL string `toml:"public_url"`
	DataDir   string `toml:"data_dir"`
	// KeyFile holds the key that seals secrets in the store.
	KeyFile string `toml:"key_file"`
	// Wait is how long a call is held before it answers pending or running.
	Wait Duration `toml:"wait"`
	// DatabaseURL names a PostgreSQL database to use instead of a file in DataDir.
	DatabaseURL Secret `toml:"database_url"`

	TLS     TLS                `toml:"tls"`
	Policy  Policy             `toml:"policy"`
	Audit   Audit              `toml:"audit"`
	Console Console            `toml:"console"`
	OIDC    *OIDC              `toml:"oidc"`
	Agents  map[string]Agent   `toml:"agents"`
	People  map[string]Person  `toml:"people"`
	Proxmox map[string]Cluster `toml:"proxmox"`
	SSH     map[string]Host    `toml:"ssh"`
	Slack   *Slack             `toml:"slack"`
	Notify  *Notify            `toml:"notify"`
}

// TLS says how the listener is protected.
type TLS struct {
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
	// Proxy says that a reverse proxy provides TLS.
	Proxy bool `toml:"proxy"`
}

// Policy says which rules are in force.
type Policy struct {
	Dir   string `toml:"dir"`
	Stock bool   `toml:"stock"`
	// Bundle is a signed OPA bundle that takes the place of Dir.
	Bundle string `toml:"bundle"`
	// BundleKeyFile holds the public key that verifies Bundle.
	BundleKeyFile string `toml:"bundle_key_file"`
}

// Audit says how long records are kept. Zero is for ever.
type Audit struct {
	KeepReads   Duration `toml:"keep_reads"`
	KeepChanges Duration `toml:"keep_changes"`
}

// Console says how guests' consoles are served.
type Console struct {
	// NoVNCDir is where noVNC is installed, or empty. Only the default, Debian's, may not exist.
	NoVNCDir   string   `toml:"novnc_dir"`
	MaxSession Duration `toml:"max_session"`
}

// Agent is one caller of /mcp.
type Agent struct {
	TokenSHA256 string   `toml:"token_sha256"`
	OIDCSubject string   `toml:"oidc_subject"`
	Owner       string   `toml:"owner"`
	Groups      []string `toml:"groups"`
	Wait        Duration `toml:"wait"`
	MaxPending  int      `toml:"max_pending"`
	// CallsPerSecond is zero for no limit.
	CallsPerSecond float64 `toml:"calls_per_second"`
	// Elicitation is nil for on.
	Elicitation *bool `toml:"elicitation"`
}

// Person is one approver.
type Person struct {
	TokenSHA256 string   `toml:"token_sha256"`
	Groups      []string `toml:"groups"`
	SlackID     string   `toml:"slack_id"`
	// At most one of OIDCSubject and OIDCEmail is set. The address is in lower case.
	OIDCSubject string `toml:"oidc_subject"`
	OIDCEmail   string `toml:"oidc_email"`
}

// Cluster is one Proxmox VE cluster, or one standalone node.
type Cluster struct {
	// URLs have a scheme, a host and a port, and no path.
	URLs        []string `toml:"urls"`
	TokenID     string   `toml:"token_id"`
	TokenSecret Secret   `toml:"token_secret"`
	// With neither CAFile nor Fingerprints, the system's roots are trusted.
	CAFile string `toml:"ca_file"`
	// Fingerprints are SHA-256 hashes of leaf certificates, in lower-case hex with no colons.
	Fingerprints []string `toml:"fingerprints"`
	Tags         []string `toml:"tags"`
}

// Host is one SSH login.
type Host struct {
	// Address is host:port.
	Address         string `toml:"address"`
	User            string `toml:"user"`
	KeyFile         string `toml:"key_file"`
	Passphrase      Secret `toml:"passphrase"`
	CertificateFile string `toml:"certificate_file"`
	// AgentSocket is the path of an ssh-agent's socket.
	AgentSocket    string `toml:"agent_socket"`
	Password       Secret `toml:"password"`
	KnownHostsFile string `toml:"known_hosts_file"`
	// Jump names the host through which this one is reached.
	Jump string `toml:"jump"`
	Sudo bool   `toml:"sudo"`
	// Shell is ShellPOSIX or ShellOther.
	Shell string `toml:"shell"`
	// Networks lists where a call may send this login with its address argument.
	Networks []netip.Prefix `toml:"networks"`
	Tags     []string       `toml:"tags"`
	// Cluster with VMID or Node says which guest or node this host is.
	Cluster string `toml:"cluster"`
	VMID    int    `toml:"vmid"`
	Node    string `toml:"node"`
}

// The values of [Host.Shell].
const (
	ShellPOSIX = "posix"
	ShellOther = "other"
)

// Slack is the app that posts cards.
type Slack struct {
	BotToken Secret `toml:"bot_token"`
	AppToken Secret `toml:"app_token"`
	Channel  string `toml:"channel"`
	// APIURL ends in a slash.
	APIURL string `toml:"api_url"`
	// Routes choose other channels. The first that matches stands.
	Routes []Route `toml:"routes"`
	// Groups maps a group of people to the id of the Slack user group to mention.
	Groups map[string]string `toml:"groups"`
}

// Route sends the requests with a rule, or with a target's tag, to a channel.
type Route struct {
	Rule    string `toml:"rule"`
	Tag     string `toml:"tag"`
	Channel string `toml:"channel"`
}

// Notify is a webhook that hears of waiting requests.
type Notify struct {
	// URL is a secret because a webhook's address is often its only key.
	URL   Secret `toml:"url"`
	Token Secret `toml:"token"`
	// Format is FormatText or FormatJSON.
	Format string `toml:"format"`
}

// The values of [Notify.Format].
const (
	FormatText = "text"
	FormatJSON = "json"
)
