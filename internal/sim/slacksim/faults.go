package slacksim

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Refusal is a call that had no effect, for a reason other than an outage.
type Refusal struct {
	Method string
	// Code is Slack's error, such as "invalid_blocks".
	Code string
	// Details say what was wrong, and where.
	Details []string
}

func refuse(code string, details ...string) *Refusal { return &Refusal{Code: code, Details: details} }

func (r Refusal) String() string {
	return strings.Join(append([]string{r.Method, r.Code}, r.Details...), ": ")
}

// faults is the trouble that was asked for, and the record of calls.
type faults struct {
	down     bool
	failures map[string][]string
	losses   map[string]int
	limits   map[string]*rateLimit
	calls    map[string]int
	refusals []Refusal
}

type rateLimit struct {
	every   time.Duration
	burst   int
	buckets map[string]*rate.Limiter
}

func newFaults() faults {
	return faults{failures: map[string][]string{}, losses: map[string]int{}, limits: map[string]*rateLimit{}, calls: map[string]int{}}
}

// SetDown starts or ends an outage, in which sockets are dropped and every call gets 503.
func (s *Server) SetDown(down bool) {
	defer s.change()()
	s.down = down
	if down {
		s.dropConnections()
	}
}

// FailNext makes one more of a method's next calls fail with a Slack error code.
func (s *Server) FailNext(method, code string) {
	defer s.change()()
	s.failures[method] = append(s.failures[method], code)
}

// LoseNextReply makes one more of a method's next successful calls take effect
// and then lose its connection.
func (s *Server) LoseNextReply(method string) {
	defer s.change()()
	s.losses[method]++
}

// SetRateLimit allows a burst of calls of a method, then one every so often,
// and answers the rest with 429 and Retry-After. chat.postMessage is counted
// for each channel. There are no limits at first, and an every of zero lifts one.
func (s *Server) SetRateLimit(method string, every time.Duration, burst int) {
	defer s.change()()
	s.limits[method] = &rateLimit{every: every, burst: burst, buckets: map[string]*rate.Limiter{}}
}

// Calls counts the calls of a method, those refused or made in an outage included.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Refusals returns the refused calls, oldest first.
func (s *Server) Refusals() []Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// throttle spends one call's allowance, or says how long it is until there is one.
func (s *Server) throttle(c call) time.Duration {
	limit := s.limits[c.method]
	if limit == nil || limit.every == 0 {
		return 0
	}
	bucket := ""
	if c.method == "chat.postMessage" {
		bucket = c.Get("channel")
	}
	if limit.buckets[bucket] == nil {
		limit.buckets[bucket] = rate.NewLimiter(rate.Every(limit.every), limit.burst)
	}
	limiter, now := limit.buckets[bucket], s.now()
	if limiter.AllowN(now, 1) {
		return 0
	}
	return max(1, time.Duration((1-limiter.TokensAt(now))*float64(limit.every)))
}
