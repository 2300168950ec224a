package store

import (
	"iter"

	"interlock/internal/approval"
)

// PruneTrail replaces the lines with these numbers by the line of one gap,
// which ends at the last of them.
func (tx *Tx) PruneTrail(lines []uint64, gap []byte) {
	for _, seq := range lines {
		tx.put(TrailTable, seqKey(seq), nil)
	}
	tx.put(TrailTable, seqKey(lines[len(lines)-1]), gap)
}

// RequestsAfter yields all requests past an id, routine ones too, the oldest first.
func (tx *Tx) RequestsAfter(id string) iter.Seq2[string, *approval.Request] {
	return requests.Scan(tx, Span{After: id})
}

// DeleteRequest removes an ended request, with its sealed values and its place on every list.
func (tx *Tx) DeleteRequest(r *approval.Request) {
	requests.Delete(tx, r.ID)
	for i := range r.Steps {
		tx.put(sealed, secretsKey(r.ID, i), nil)
		tx.put(sealed, resultKey(r.ID, i), nil)
	}
	for _, list := range []string{agentList(r.Agent), statusList(r.Status), historyList} {
		tx.put(listings, list+r.ID, nil)
	}
}
