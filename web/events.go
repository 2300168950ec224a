package web

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"interlock/internal/api"
	"interlock/internal/store"
)

const (
	// pause is the least time between two events, so that a burst of changes costs a page one refresh.
	pause = 500 * time.Millisecond
	// heartbeat refreshes what changes with no signal: the time left, and whether the agent waits.
	heartbeat = 20 * time.Second
)

// events tells a page the pending count, and whether to fetch itself again. A
// request's page need not when only other requests change.
func (s *Site) events(w http.ResponseWriter, v *Visit) error {
	done, err := s.streams.Open(v.By.Person.Name)
	if err != nil {
		return err // the page then fetches itself every few seconds
	}
	defer done()
	topic := store.TopicQueue
	if id := v.FormValue("request"); api.IsID(id) {
		topic = id
	}
	subject, stopSubject := s.Store.Watch(topic)
	defer stopSubject()
	queue, stopQueue := s.Store.Watch(store.TopicQueue)
	defer stopQueue()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back

	beats := time.Tick(heartbeat)
	var shown []string
	// The first event covers what changed between the page and its stream.
	for stale := true; ; {
		around, sent := s.tell(w, v, stale, shown)
		if !sent {
			return nil
		}
		shown = around.Banners
		time.Sleep(pause)
		select {
		case <-v.Context().Done():
			return nil
		case <-queue:
			stale = false
		case <-subject:
			stale = true
		case <-beats:
			stale = true
		}
		stale = drain(subject) || stale
		drain(queue)
	}
}

// tell sends one event, unless the sign-in or the connection has ended.
func (s *Site) tell(w http.ResponseWriter, v *Visit, stale bool, shown []string) (around surroundings, sent bool) {
	around, err := s.surroundings()
	if err != nil || s.recognise(v) != nil || v.session == "" {
		return around, false
	}
	fmt.Fprintf(w, "data: {\"pending\":%d,\"stale\":%t}\n\n", around.Pending, stale || !slices.Equal(shown, around.Banners))
	return around, http.NewResponseController(w).Flush() == nil
}

func drain(signals <-chan struct{}) bool {
	select {
	case <-signals:
		return true
	default:
		return false
	}
}
