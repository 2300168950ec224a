package api

import (
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"interlock/internal/fault"
)

const (
	// MaxFailures is how many sign-ins may fail in a minute, on the page and the API together.
	MaxFailures = 20
	// MaxStreams is how many replies of one kind that have no end a person may hold open.
	MaxStreams = 32
)

// NewFailureLimit returns the allowance that failed sign-ins spend. It is asked
// only once a token has proved wrong: behind a proxy everyone has one address,
// so a limit that came first would let anyone lock the approvers out.
func NewFailureLimit() *rate.Limiter {
	return rate.NewLimiter(rate.Every(time.Minute/MaxFailures), MaxFailures)
}

// TooManyFailures returns the refusal of a sign-in that failed past the limit, and says in the header when that ends.
func TooManyFailures(header http.Header) *fault.Error {
	header.Set("Retry-After", "60")
	return fault.New(fault.LimitExceeded, "That signs nobody in, and over %d sign-ins a minute are failing. A right token still works.", MaxFailures).
		Fix("Check the token.")
}

// Streams counts each person's open streams. Its zero value is ready to use.
type Streams struct {
	mu   sync.Mutex
	open map[string]int
}

// Open counts one more stream until done is called, or refuses it.
func (s *Streams) Open(person string) (done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[person] == MaxStreams {
		return nil, fault.New(fault.LimitExceeded, "%s already has %d streams open.", person, MaxStreams).Fix("Close one of them.")
	}
	if s.open == nil {
		s.open = map[string]int{}
	}
	s.open[person]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open[person]--
	}, nil
}
