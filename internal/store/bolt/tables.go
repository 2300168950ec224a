package bolt

import "go.etcd.io/bbolt"

// Tables implements [store.Source].
func (e *Engine) Tables() (names []string, err error) {
	err = e.db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
			names = append(names, string(name))
			return nil
		})
	})
	return names, err
}
