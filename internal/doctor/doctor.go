// Package doctor checks a set-up from end to end, and says how to mend it. It
// sends no change to any backend, and does not need the daemon.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
)

// Verdict says how a check went.
type Verdict string

// The verdicts. Interlock works in spite of a warning.
const (
	OK   Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "FAIL"
)

// Finding is the result of one check. All but the good ones have a Fix.
type Finding struct {
	Verdict          Verdict
	About, Text, Fix string
}

// A check looks at one part of a set-up.
type check func(context.Context) []Finding

const (
	// patience is how long one check may take.
	patience = 30 * time.Second
	// atOnce stays below the ten logins that OpenSSH lets a jump host have under way.
	atOnce = 8
)

// Examine yields the findings on the configuration at path, in a fixed order.
func Examine(ctx context.Context, path string) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		cfg, err := config.Load(path)
		if err != nil {
			yield(subject("config").fail(err, configFix(err)))
			return
		}
		checks := []check{
			func(context.Context) []Finding { return examineConfig(path, cfg) },
			func(context.Context) []Finding { return examinePolicy(cfg) },
			func(context.Context) []Finding { return examineStore(cfg) },
			func(ctx context.Context) []Finding { return examineListener(ctx, cfg) },
		}
		for _, name := range slices.Sorted(maps.Keys(cfg.Proxmox)) {
			checks = append(checks, func(ctx context.Context) []Finding { return examineCluster(ctx, name, cfg.Proxmox[name]) })
		}
		for _, name := range slices.Sorted(maps.Keys(cfg.SSH)) {
			checks = append(checks, func(ctx context.Context) []Finding { return examineHost(ctx, name, cfg.SSH) })
		}
		if cfg.OIDC != nil {
			checks = append(checks, func(ctx context.Context) []Finding { return examineProvider(ctx, cfg) })
		}
		if cfg.Slack != nil {
			checks = append(checks, func(ctx context.Context) []Finding { return examineSlack(ctx, *cfg.Slack) })
		}
		runAll(ctx, checks)(yield)
	}
}

// runAll runs checks side by side, so that dead hosts do not add up their time-outs.
func runAll(ctx context.Context, checks []check) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		turns, results := make(chan struct{}, atOnce), make([]chan []Finding, len(checks))
		for i, check := range checks {
			results[i] = make(chan []Finding, 1)
			go func() {
				turns <- struct{}{}
				defer func() { <-turns }()
				ctx, cancel := context.WithTimeout(ctx, patience)
				defer cancel()
				results[i] <- check(ctx)
			}()
		}
		for _, result := range results {
			for _, finding := range <-result {
				if !yield(finding) {
					return
				}
			}
		}
	}
}

func configFix(err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "Name the file with --config, or make one with `interlock init`."
	case errors.Is(err, fs.ErrPermission):
		return "Run doctor as the daemon's user."
	default:
		return "Correct those lines, and run doctor again for the other checks. It needs the daemon's environment variables."
	}
}

// subject is what findings are about.
type subject string

func (s subject) ok(format string, args ...any) Finding {
	return Finding{Verdict: OK, About: string(s), Text: fmt.Sprintf(format, args...)}
}

func (s subject) warn(text, fix string) Finding {
	return Finding{Verdict: Warn, About: string(s), Text: text, Fix: fix}
}

// fail prefers the advice of an error that only an operator can act on. That of others is for agents.
func (s subject) fail(err error, fix string) Finding {
	if cause := fault.From(err); slices.Contains([]fault.Code{fault.TLSUntrusted, fault.HostKeyUnknown, fault.BackendAuth}, cause.Code) {
		fix = cause.Next
	}
	return Finding{Verdict: Fail, About: string(s), Text: err.Error(), Fix: fix}
}
