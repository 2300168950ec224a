package setup

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"interlock/internal/config"
	"interlock/internal/identity"
	"interlock/internal/shell"
)

// The files beside the configuration, as its template names them.
const (
	secretFile   = "proxmox-token"
	caFile       = "pve-root-ca.pem"
	certFile     = "interlock.crt"
	keyFile      = "interlock.key"
	rulesDir     = "rules"
	labRulesFile = rulesDir + "/lab.rego"
)

var (
	// labRules is the cookbook's one-person lab.
	//go:embed lab.rego
	labRules []byte
	//go:embed *.tmpl
	templateFiles embed.FS

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"quote": strconv.Quote,
		"hash":  identity.HashToken,
		"word":  func(text string) string { return shell.Quote([]string{text}) },
		"key": func(name string) string {
			if strings.Contains(name, ".") {
				return strconv.Quote(name)
			}
			return name
		},
	}).ParseFS(templateFiles, "*.tmpl"))
)

// Has reports whether a file of that name goes beside the configuration.
func (in *interview) Has(name string) bool { return in.files[name] != nil }

// Proxied reports whether TLS is left to a reverse proxy.
func (in *interview) Proxied() bool {
	return !*in.SelfSigned && strings.HasPrefix(in.PublicURL, "https:")
}

func (in *interview) finish() error {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, "config.toml.tmpl", in); err != nil {
		return err
	}
	files := map[string][]byte{in.Config: text.Bytes()}
	for name, content := range in.files {
		files[in.beside(name)] = content
	}

	var made creation
	err := made.all(in.beside(rulesDir), files)
	if err == nil {
		_, err = config.Load(in.Config)
	}
	if err != nil {
		made.undo()
		return fmt.Errorf("nothing was written: %w", err)
	}
	fmt.Fprintf(in.Out, "\nWrote, for this user alone:\n\n  %s\n", strings.Join(made, "\n  "))
	return templates.ExecuteTemplate(in.Out, "next.tmpl", in)
}

// creation lists the files and folders that a set-up has made.
type creation []string

func (c *creation) all(folder string, files map[string][]byte) error {
	if err := c.folder(folder); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := c.file(path, files[path]); err != nil {
			return err
		}
	}
	return nil
}

func (c *creation) folder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := c.folder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	*c = append(*c, path)
	return nil
}

// file leaves one that is already as it should be, such as the CA that a flag named.
func (c *creation) file(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		if there, _ := os.ReadFile(path); bytes.Equal(bytes.TrimSpace(there), bytes.TrimSpace(content)) {
			return nil
		}
		return existsError(path)
	} else if err != nil {
		return err
	}
	*c = append(*c, path)
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func (c *creation) undo() {
	for _, path := range slices.Backward(*c) {
		os.Remove(path)
	}
}

func existsError(path string) error {
	return fmt.Errorf("%s exists, and init replaces no file: move it away, or name another folder with --config", path)
}
