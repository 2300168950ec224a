package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"interlock/internal/config"
)

func TestStoreWithoutItsKeyGetsNoNewOne(t *testing.T) {
	dir := t.TempDir()
	cfg := &config.Config{DataDir: dir, KeyFile: filepath.Join(dir, "key")}
	if err := os.WriteFile(storePath(cfg), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := openFile(cfg); err == nil || !strings.Contains(err.Error(), "put that key there") || !absent(cfg.KeyFile) {
		t.Errorf("got %v, and a key was made: %t", err, !absent(cfg.KeyFile))
	}
}
