package daemon

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
)

type countedEngine struct {
	store.Engine
	commits int
}

func (e *countedEngine) Update(write func(store.Batch) error) error {
	e.commits++
	return e.Engine.Update(write)
}

func TestReadinessCommitsOnceASecondAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := &countedEngine{Engine: storetest.Bolt(t, filepath.Join(t.TempDir(), storeFile))}
		s := storetest.On(t, engine, seal.Ephemeral())
		engine.commits = 0
		var r readiness
		for range 250 {
			if err := r.check(s); err != nil {
				t.Fatal(err)
			}
			time.Sleep(10 * time.Millisecond)
		}
		if engine.commits != 3 {
			t.Errorf("2.5 seconds of asking made %d commits", engine.commits)
		}
	})
}
