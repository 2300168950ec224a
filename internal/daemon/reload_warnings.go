package daemon

import (
	"slices"
	"sync"
)

// A concern is something that the daemon may have to warn of.
type concern int

// The concerns, the gravest first.
const (
	aboutTrail concern = iota
	aboutPolicy
	aboutConfig
	aboutReplicas
	aboutCertificate
	aboutWatch
	aboutRestart
	aboutGroups
	concerns
)

type warnings struct {
	mu    sync.Mutex
	texts [concerns][]string
}

// Warnings returns what an operator should put right, as plain sentences: a
// policy or configuration that did not load, keys that wait for a restart,
// groups that nobody is in, replicas that disagree, and damage to the audit trail.
func (d *Daemon) Warnings() []string {
	d.warnings.mu.Lock()
	defer d.warnings.mu.Unlock()
	return slices.Concat(d.warnings.texts[:]...)
}

// warns reports whether a concern has warnings.
func (d *Daemon) warns(about concern) bool {
	d.warnings.mu.Lock()
	defer d.warnings.mu.Unlock()
	return len(d.warnings.texts[about]) > 0
}

// warn replaces the warnings of one concern. It logs those that are new, and reports whether any is.
func (d *Daemon) warn(about concern, texts ...string) (news bool) {
	d.warnings.mu.Lock()
	defer d.warnings.mu.Unlock()
	for _, text := range texts {
		if !slices.Contains(d.warnings.texts[about], text) {
			d.log.Warn("attention is needed", "problem", text)
			news = true
		}
	}
	d.warnings.texts[about] = texts
	return news
}
