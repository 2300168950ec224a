package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// State is how things stand at a scrape.
type State struct {
	Version, Revision string
	ReloadFailed      bool
	// Queue is nil if the store cannot be read.
	Queue *Queue
	// SlackConnected is nil if Slack is not configured.
	SlackConnected *bool
	// CertificateExpiry is zero without TLS.
	CertificateExpiry time.Time
	Connections, Shed int
}

// Queue is what the store says, so it is the same on every replica.
type Queue struct {
	Pending int
	// Age is that of the oldest pending request.
	Age    time.Duration
	Frozen bool
}

type stateCollector func() State

// Describe describes nothing, since some gauges come and go.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (state stateCollector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { emit(prometheus.GaugeValue, name, help, value, nil) }
	s := state()
	emit(prometheus.GaugeValue, "interlock_build_info", "The program's version.", 1, prometheus.Labels{"version": s.Version})
	emit(prometheus.GaugeValue, "interlock_policy_info", "The policy in force.", 1, prometheus.Labels{"revision": s.Revision})
	gauge("interlock_policy_reload_failed", "Whether the policy's files failed to load when they were last read.", bit(s.ReloadFailed))
	gauge("interlock_connections", "Open connections.", float64(s.Connections))
	emit(prometheus.CounterValue, "interlock_connections_shed_total", "Connections refused or closed at the limit.", float64(s.Shed), nil)
	gauge("interlock_store_up", "Whether the store can be read.", bit(s.Queue != nil))
	if q := s.Queue; q != nil {
		gauge("interlock_pending_requests", "Requests that wait for people.", float64(q.Pending))
		gauge("interlock_oldest_pending_age_seconds", "How long the oldest of them has waited.", q.Age.Seconds())
		gauge("interlock_frozen", "Whether any freeze is in force.", bit(q.Frozen))
	}
	if s.SlackConnected != nil {
		gauge("interlock_slack_connected", "Whether clicks in Slack reach this process.", bit(*s.SlackConnected))
	}
	if !s.CertificateExpiry.IsZero() {
		gauge("interlock_certificate_expiry_timestamp_seconds", "When the listener's certificate expires.", float64(s.CertificateExpiry.Unix()))
	}
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
