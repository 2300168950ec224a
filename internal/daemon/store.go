package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
	"interlock/internal/store/postgres"
)

// storeFile is the name of the bbolt file in the data folder.
const storeFile = "interlock.db"

func storePath(cfg *config.Config) string { return filepath.Join(cfg.DataDir, storeFile) }

func (d *Daemon) openStore() error {
	open := openFile
	if d.config.DatabaseURL != "" {
		if err := checkNothingLeftBehind(d.config); err != nil {
			return err
		}
		open = openDatabase
	}
	engine, key, err := open(d.config)
	if err != nil {
		return err
	}
	d.engine = engine
	if d.store, err = store.Open(engine, store.Options{Key: key, Sinks: sinksOf(d.config), Observe: d.observe, Log: d.log}); err != nil {
		return err
	}
	d.closers = append(d.closers, d.store.Close)
	return nil
}

func openFile(cfg *config.Config) (store.Engine, *seal.Key, error) {
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("data_dir: %w", err)
	}
	if absent(cfg.KeyFile) && !absent(storePath(cfg)) {
		return nil, nil, fmt.Errorf("key_file %s does not exist, and %s opens only with the key that sealed it: put that key there", cfg.KeyFile, storePath(cfg))
	}
	key, err := seal.Load(cfg.KeyFile)
	if err != nil {
		return nil, nil, err
	}
	engine, err := bolt.Open(storePath(cfg))
	return engine, key, err
}

// openDatabase makes no key, since each replica would make another.
func openDatabase(cfg *config.Config) (store.Engine, *seal.Key, error) {
	if absent(cfg.KeyFile) {
		return nil, nil, fmt.Errorf("key_file %s does not exist, and all replicas must share one: "+
			"copy it from another, or for a new database make it with `openssl rand -hex 32`", cfg.KeyFile)
	}
	key, err := seal.Load(cfg.KeyFile)
	if err != nil {
		return nil, nil, err
	}
	engine, err := postgres.Open(string(cfg.DatabaseURL))
	if err != nil {
		return nil, nil, fmt.Errorf("database_url: %w", err)
	}
	return engine, key, nil
}

// checkNothingLeftBehind keeps a new database_url from silently dropping a store's freezes and history.
func checkNothingLeftBehind(cfg *config.Config) error {
	if absent(storePath(cfg)) {
		return nil
	}
	file, err := bolt.Open(storePath(cfg))
	if err != nil {
		return err
	}
	defer file.Close()
	if moved, err := store.Moved(file); err != nil || moved {
		return err
	}
	return fmt.Errorf("database_url is set, and %s holds a store: move it there with `interlock migrate`, or take the file away", storePath(cfg))
}

// Migrate moves the store in the data folder into the empty database at
// database_url, and returns the end of its audit trail.
func Migrate(cfg *config.Config) (audit.Head, error) {
	if cfg.DatabaseURL == "" {
		return audit.Head{}, errors.New("database_url is not set: name the database to move the store to")
	}
	if absent(storePath(cfg)) {
		return audit.Head{}, fmt.Errorf("there is no store to move: %s does not exist", storePath(cfg))
	}
	file, err := bolt.Open(storePath(cfg))
	if err != nil {
		return audit.Head{}, err
	}
	defer file.Close()
	database, key, err := openDatabase(cfg)
	if err != nil {
		return audit.Head{}, err
	}
	defer database.Close()
	return store.Move(file, database, key)
}

// replicaName tells this daemon from the others on its database. A lone daemon has none.
func replicaName(cfg *config.Config) string {
	if cfg.DatabaseURL == "" {
		return ""
	}
	host, _ := os.Hostname() // the address alone will do
	return host + "/" + cfg.Listen
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
