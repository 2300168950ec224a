package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/store"
	"interlock/internal/trail"
	"interlock/internal/watch"
	"interlock/policy"
)

const (
	// secondThoughts is how long a change that takes something away must last,
	// since a file that is half written looks just like one.
	secondThoughts = 750 * time.Millisecond
	// retryReload is the pause before a reload that could not be recorded is tried again.
	retryReload = 5 * time.Second
)

func (d *Daemon) loadPolicy() error {
	engine, err := d.readPolicy()
	d.rules.Store(engine)
	return err
}

func (d *Daemon) readPolicy() (*policy.Engine, error) {
	return policy.Load(PolicyOptions(d.config))
}

// PolicyOptions says where a configuration's policy comes from.
func PolicyOptions(cfg *config.Config) policy.Options {
	p := cfg.Policy
	return policy.Options{Dir: p.Dir, Stock: p.Stock, Bundle: p.Bundle, BundleKeyFile: p.BundleKeyFile}
}

func (d *Daemon) recordStart() error {
	first := setup{d.rules.Load(), d.config}
	d.warn(aboutGroups, first.groupWarnings()...)
	return d.recordSetup(first, "Start", first.changesFrom(setup{config: new(config.Config)}))
}

// recordSetup records what comes into force, and keeps the policy's text for the decisions that will name it.
func (d *Daemon) recordSetup(s setup, cause string, changes []string) error {
	if len(changes) == 0 {
		changes = []string{"no change"}
	}
	return d.store.Update(func(tx *store.Tx) error {
		trail.KeepRevision(tx, s.rules.Sources())
		tx.Record(audit.Record{Kind: audit.Reload, Status: approval.Done, Revision: s.rules.Revision(), Note: cause + ": " + strings.Join(changes, "; ") + "."})
		return nil
	})
}

// ReloadFrom makes [Daemon.Serve] read the policy, and the agents and people
// of the configuration file at path, whenever they change and on each signal.
func (d *Daemon) ReloadFrom(path string, signals <-chan os.Signal) {
	r := &reloader{Daemon: d, path: path, current: setup{d.rules.Load(), d.config}, changed: make(chan struct{}, 1)}
	d.chores = append(d.chores, r.watch, func(ctx context.Context) { r.run(ctx, signals) })
}

type reloader struct {
	*Daemon
	path    string
	current setup
	changed chan struct{}
}

func (r *reloader) watch(ctx context.Context) {
	p := r.config.Policy
	files := watch.Files{
		Paths:      slices.DeleteFunc([]string{r.path, p.Dir, p.Bundle, p.BundleKeyFile}, func(path string) bool { return path == "" }),
		Extensions: []string{".rego", ".json", ".yaml", ".yml"},
	}
	err := files.Run(ctx, func() {
		select {
		case r.changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		r.warn(aboutWatch, fmt.Sprintf("Changed files are not noticed, so send SIGHUP to reload them: %v.", err))
	}
}

// The causes of a reload, as its record words them.
const (
	bySignal = "SIGHUP"
	byChange = "Files changed"
)

func (r *reloader) run(ctx context.Context, signals <-chan os.Signal) {
	var again <-chan time.Time
	for {
		cause, doubtful := byChange, false
		select {
		case <-ctx.Done():
			return
		case <-signals:
			cause = bySignal
		case <-r.changed:
			doubtful = true
		case <-again:
		}
		again = nil
		if next := r.read(); doubtful && next.lacksPartOf(r.current) {
			again = time.After(secondThoughts)
		} else if r.apply(next, cause) != nil {
			again = time.After(retryReload)
		}
	}
}

// A reading is the files as they are now. The last good policy, or
// configuration, stands in for one that is broken: a mistake in a rule must
// not keep a token from being withdrawn.
type reading struct {
	setup
	policyErr, configErr error
}

var errNobody = errors.New("it names no agent and no person, as if it were still being written")

func (r *reloader) read() reading {
	var next reading
	next.config, next.configErr = config.Load(r.path)
	if next.configErr == nil && isDeserted(next.config) && !isDeserted(r.current.config) {
		next.configErr = errNobody
	}
	if next.configErr != nil {
		next.config = r.current.config
	}
	if next.rules, next.policyErr = r.readPolicy(); next.policyErr != nil {
		next.rules = r.current.rules
	}
	return next
}

func isDeserted(c *config.Config) bool { return len(c.Agents)+len(c.People) == 0 }

// apply puts a reading in force, once that is on record.
func (r *reloader) apply(next reading, cause string) error {
	changes := next.changesFrom(r.current)
	if len(changes) > 0 || cause == bySignal && next.policyErr == nil && next.configErr == nil {
		if err := r.recordSetup(next.setup, cause, changes); err != nil {
			return err
		}
		// Rules first, so that no new agent ever meets the rules from before its time.
		r.rules.Store(next.rules)
		r.Directory.Replace(next.config)
		r.log.Info("reloaded", "cause", cause, "policy", next.rules.Revision(), "changes", strings.Join(changes, "; "))
	}
	r.current = next.setup
	r.complain(aboutPolicy, cause, "The policy did not load, so the last good one stays in force", next.policyErr)
	r.complain(aboutConfig, cause, "The configuration did not load, so the last good agents and people stay in force", next.configErr)
	r.warn(aboutRestart, restartWarnings(r.config, next.config)...)
	r.warn(aboutGroups, next.groupWarnings()...)
	return nil
}

// complain warns of a failure and records it: once, and again for whoever asks by signal.
func (r *reloader) complain(about concern, cause, consequence string, failure error) {
	if failure == nil || cause == bySignal {
		r.warn(about)
	}
	if text := fmt.Sprintf("%s: %v", consequence, failure); failure != nil && r.warn(about, text) {
		failed := audit.Record{Kind: audit.Reload, Status: approval.Failed, Revision: r.current.rules.Revision(), Note: cause + ". " + text}
		<-r.store.Record(failed) //nolint:errcheck // The store logs its own failure, and nothing has come into force.
	}
}
