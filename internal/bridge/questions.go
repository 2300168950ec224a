package bridge

import (
	"bytes"
	"encoding/json/jsontext"
	"sync"
)

// questions are the elicitations that a legacy client has yet to answer. The
// bridge numbers them itself, since each session counts from the start: a late
// yes to a form of a lost session must not confirm the next session's.
type questions struct {
	mu    sync.Mutex
	asked int
	// open is keyed by the id that the client knows.
	open map[string]question
}

type question struct {
	call    *call
	session sessionID
	// id is the one that the daemon knows.
	id jsontext.Value
}

func (qs *questions) add(q question) jsontext.Value {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.asked++
	id := encode(qs.asked)
	qs.open[string(id)] = q
	return id
}

func (qs *questions) close(id jsontext.Value) (q question, open bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q, open = qs.open[string(id)]
	delete(qs.open, string(id))
	return q, open
}

// withdrawQuestions cancels a call's question with that id of the daemon's, or for nil all of them.
func (b *bridge) withdrawQuestions(c *call, id jsontext.Value) {
	b.questions.mu.Lock()
	defer b.questions.mu.Unlock()
	for known, q := range b.questions.open {
		if q.call == c && (id == nil || bytes.Equal(id, q.id)) {
			delete(b.questions.open, known)
			b.write(message{Version: jsonRPC, Method: cancelled, Params: encode(cancellation{jsontext.Value(known)})})
		}
	}
}
