// Package metrics tells Prometheus how the daemon is doing. Every label's value
// comes from a fixed list or from the configuration, and none from an agent.
package metrics

import (
	"context"
	"encoding/binary"
	"net/http"
	"strconv"
	"time"
	"uuid"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/gate"
	"interlock/internal/plan"
)

// Metrics counts what happens in this process.
type Metrics struct {
	registry *prometheus.Registry

	decisions, errors, ended       *prometheus.CounterVec
	decisionTime, proxmox, sshTime *prometheus.HistogramVec
}

// The values of the label "decision".
const (
	allow  = "allow"
	grant  = "grant"
	review = "review"
	deny   = "deny"
)

// New returns metrics that have counted nothing.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help, label string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	machine := []float64{.005, .025, .1, .25, 1, 2.5, 10, 30}
	human := []float64{10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600}
	m := &Metrics{
		registry:     registry,
		decisions:    counter("interlock_decisions_total", "Calls that were judged, dry runs aside.", "decision"),
		errors:       counter("interlock_call_errors_total", "Calls that failed without becoming a request.", "code"),
		ended:        counter("interlock_requests_ended_total", "Requests that waited or ran, by how they ended.", "status"),
		decisionTime: histogram("interlock_time_to_decision_seconds", "From a request's parking to the vote that decided it.", human, "decision"),
		proxmox:      histogram("interlock_proxmox_request_duration_seconds", "HTTP requests to Proxmox.", machine, "cluster", "method", "status"),
		sshTime:      histogram("interlock_ssh_step_duration_seconds", "Commands and file transfers over SSH.", machine, "host"),
	}
	// An alert on an increase misses the first of a series that did not exist.
	for _, decision := range []string{allow, grant, review, deny} {
		m.decisions.WithLabelValues(decision)
	}
	for _, status := range approval.Statuses {
		if !status.Open() {
			m.ended.WithLabelValues(string(status))
		}
	}
	return m
}

// Handler answers scrapes, with the gauges that state returns at the time.
func (m *Metrics) Handler(state func() State) http.Handler {
	m.registry.MustRegister(stateCollector(state))
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// ObserveRecord counts what a committed record tells of.
func (m *Metrics) ObserveRecord(r *audit.Record) {
	switch {
	case r.Decides():
		m.decisions.WithLabelValues(decisionOf(r)).Inc()
	case r.Tool != "" && r.Request == "" && r.Status == approval.Failed && r.Error != nil:
		m.errors.WithLabelValues(string(r.Error.Code)).Inc()
	case r.Kind == audit.Vote && r.Status != approval.Pending:
		m.decisionTime.WithLabelValues(string(r.Ballot.Decision)).Observe(r.Time.Sub(madeAt(r.Request)).Seconds())
	case r.Kind == audit.End:
		m.ended.WithLabelValues(string(r.Status)).Inc()
	}
}

func decisionOf(call *audit.Record) string {
	switch {
	case call.Status == approval.Denied:
		return deny
	case call.Status == approval.Pending:
		return review
	case len(call.Grants) > 0:
		return grant
	default:
		return allow
	}
}

// madeAt reads the time in a request's id, a version 7 UUID, which spares a look-up.
func madeAt(request string) time.Time {
	id, _ := uuid.Parse(request) // the gate made it
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:]) >> 16))
}

// ObserveProxmox counts one HTTP request. The status is 0 if no answer came.
func (m *Metrics) ObserveProxmox(cluster, method string, status int, took time.Duration) {
	class := "none"
	if status != 0 {
		class = strconv.Itoa(status/100) + "xx"
	}
	m.proxmox.WithLabelValues(cluster, method, class).Observe(took.Seconds())
}

// TimeSSH returns an executor that times the steps that go over SSH.
func (m *Metrics) TimeSSH(executor gate.Executor) gate.Executor { return sshTimer{executor, m.sshTime} }

type sshTimer struct {
	gate.Executor
	times *prometheus.HistogramVec
}

func (t sshTimer) Start(ctx context.Context, step plan.Step) (plan.Handle, plan.Result, error) {
	var route plan.Route
	if step.Command != nil {
		route = step.Command.Route
	} else if step.File != nil {
		route = step.File.Route
	}
	if route.SSH != nil {
		defer prometheus.NewTimer(t.times.WithLabelValues(route.SSH.Host)).ObserveDuration()
	}
	return t.Executor.Start(ctx, step)
}
