package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The defaults of tables that [Default] does not hold.
const (
	DefaultMaxPending  = 50
	DefaultSSHPort     = "22"
	DefaultSlackAPIURL = "https://slack.com/api/"
)

const (
	defaultKeyFile = "key"
	maxFileSize    = 16 << 20
)

// Default returns the configuration that [Load] starts from. Its paths are
// relative, and its maps are empty and ready for use.
func Default() *Config {
	const listen, dataDir = "127.0.0.1:7470", "data"
	return &Config{
		Listen:    listen,
		PublicURL: "http://" + listen,
		DataDir:   dataDir,
		KeyFile:   filepath.Join(dataDir, defaultKeyFile),
		Wait:      Duration{45 * time.Second},
		Policy:    Policy{Stock: true},
		Audit:     Audit{KeepReads: Duration{90 * day}},
		Console:   Console{NoVNCDir: "/usr/share/novnc", MaxSession: Duration{time.Hour}},
		Agents:    map[string]Agent{},
		People:    map[string]Person{},
		Proxmox:   map[string]Cluster{},
		SSH:       map[string]Host{},
	}
}

// Load reads and checks the file at path. If the file can be read but is
// wrong, the error is an [*Error] that lists every mistake.
func Load(path string) (*Config, error) { return load(path, &document{}) }

// SecretFiles returns the files that the secrets of the configuration at path are read from.
func SecretFiles(path string) []string {
	var doc document
	_, _ = load(path, &doc) // mistakes are for Load to report
	return doc.secretFiles
}

func load(path string, doc *document) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("find the configuration's folder: %w", err)
	}
	tables, mistake := parse(text)
	if mistake != nil {
		return nil, &Error{File: path, Mistakes: []Mistake{*mistake}}
	}

	*doc = document{dir: dir, lines: keyLines(text), failed: map[string]bool{}}
	top := key{doc: doc, line: 1}
	c := Default()
	top.decode(tables, reflect.ValueOf(c).Elem())
	c.complete(top)
	if len(doc.mistakes) > 0 {
		return nil, newError(path, doc.mistakes)
	}
	return c, nil
}

// complete fills in what depends on other keys, brings each value to the one
// form that the rest of the program expects, and reports what is wrong.
func (c *Config) complete(top key) {
	c.completeListener(top)
	c.completeStorage(top)
	c.Policy.complete(top.at("policy"))
	c.Console.complete(top.at("console"))
	if c.OIDC != nil {
		c.OIDC.complete(top.at("oidc"), c.PublicURL)
	}
	c.completeIdentities(top)
	completeEach(top.at("proxmox"), c.Proxmox, (*Cluster).complete)
	completeEach(top.at("ssh"), c.SSH, func(h *Host, k key) { h.complete(k, c) })
	if c.Slack != nil {
		c.Slack.complete(top.at("slack"))
	}
	if c.Notify != nil {
		c.Notify.complete(top.at("notify"))
	}
}

// completeEach checks the name of each table in a family, and completes it.
func completeEach[T any](family key, tables map[string]T, complete func(*T, key)) {
	for _, name := range family.namesInOrder(tables) {
		table := tables[name]
		complete(&table, family.at(name))
		family.at(name).name(name)
		tables[name] = table
	}
}

// readText reads a file as UTF-8, honouring a byte-order mark.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return text, err
}
