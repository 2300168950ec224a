package daemon

import (
	"errors"
	"fmt"

	"interlock/internal/config"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
)

// CheckStore says how the store stands, or why [Open] would refuse it. It makes
// no file and changes no row, and a running daemon is no hindrance.
func CheckStore(cfg *config.Config) (standing string, err error) {
	if cfg.DatabaseURL != "" {
		return "PostgreSQL answers, and the key fits", checkDatabase(cfg)
	}
	path := storePath(cfg)
	switch {
	case absent(path) && absent(cfg.KeyFile):
		return "it and its key will be made at the first start", nil
	case absent(cfg.KeyFile):
		return "", fmt.Errorf("%s opens only with its key, and key_file %s does not exist", path, cfg.KeyFile)
	}
	key, err := seal.Load(cfg.KeyFile)
	if err != nil || absent(path) {
		return "it will be made at the first start", err
	}
	file, err := bolt.OpenReadOnly(path)
	if errors.Is(err, bolt.ErrInUse) {
		return path + " is in use by a running Interlock", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	return path + " opens with the key", store.Check(file, key)
}

func checkDatabase(cfg *config.Config) error {
	if err := checkNothingLeftBehind(cfg); err != nil {
		return err
	}
	database, key, err := openDatabase(cfg)
	if err != nil {
		return err
	}
	defer database.Close()
	return store.Check(database, key)
}
