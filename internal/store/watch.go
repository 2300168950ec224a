package store

import "sync"

// Topics that the store itself signals. A request's id is a topic too.
const (
	// TopicQueue is signalled when a request that people may care about changes.
	TopicQueue = "queue"
	// TopicDeadlines is signalled when a request is parked.
	TopicDeadlines = "deadlines"
	// TopicOutbox is signalled when something is announced.
	TopicOutbox = "outbox"
	// TopicAudit is signalled when the trail grows.
	TopicAudit = "audit"
)

// Watch returns a channel that is ready whenever the topic has been signalled
// since it was last received from. Watch first and read second, and no change
// can fall between the two.
func (s *Store) Watch(topic string) (changed <-chan struct{}, stop func()) {
	return s.watchers.add(topic)
}

type watchers struct {
	mu      sync.Mutex
	byTopic map[string]map[chan struct{}]bool
}

func (w *watchers) add(topic string) (<-chan struct{}, func()) {
	changed := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byTopic == nil {
		w.byTopic = map[string]map[chan struct{}]bool{}
	}
	if w.byTopic[topic] == nil {
		w.byTopic[topic] = map[chan struct{}]bool{}
	}
	w.byTopic[topic][changed] = true
	return changed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byTopic[topic], changed); len(w.byTopic[topic]) == 0 {
			delete(w.byTopic, topic)
		}
	}
}

func (w *watchers) wake(topic string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if topic != AnyTopic {
		nudge(w.byTopic[topic])
		return
	}
	for _, channels := range w.byTopic {
		nudge(channels)
	}
}

func nudge(channels map[chan struct{}]bool) {
	for changed := range channels {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
