package api

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"time"

	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/store"
	"interlock/internal/trail"
)

// CurrentPolicy stands for the revision in force, below /api/audit/policies/.
const CurrentPolicy = "current"

// ServeAudit adds the routes of the audit trail, of the key that signs it, and
// of the policies that it refers to. inForce returns the current one's revision.
func (s *Server) ServeAudit(records *store.Store, inForce func() string) {
	s.Handle("GET /api/audit", func(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
		return s.export(w, r, by, records)
	})
	s.Handle("GET /api/audit/key", func(w http.ResponseWriter, _ *http.Request, _ gate.Actor) error {
		w.Header().Set("Content-Type", "application/x-pem-file")
		_, _ = w.Write(audit.EncodeKey(records.Key().Signer())) // a client that has left needs no answer
		return nil
	})
	s.Handle("GET /api/audit/policies/{revision}", func(w http.ResponseWriter, r *http.Request, _ gate.Actor) error {
		revision := r.PathValue("revision")
		if revision == CurrentPolicy {
			revision = inForce()
		}
		sources, err := trail.Revision(records, revision)
		if err != nil {
			return err
		}
		return Reply(w, sources)
	})
}

func (s *Server) export(w http.ResponseWriter, r *http.Request, by gate.Actor, records *store.Store) error {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.InvalidArgument, "The query cannot be read: %v.", err)
	}
	query, err := trail.ParseQuery(values, time.Now())
	if err != nil {
		return err
	}
	done, err := s.exports.Open(by.Person.Name)
	if err != nil {
		return err
	}
	defer done()
	w.Header().Set("Content-Type", "application/jsonl")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold back a trail that is followed
	out := &download{to: w, admitted: func() bool {
		person, known := s.Directory.People()[by.Person.Name]
		return known && person.Credential == by.Person.Credential
	}}
	buffer := bufio.NewWriterSize(out, 64<<10)
	flush := func() error {
		if err := buffer.Flush(); err != nil {
			return err
		}
		if _, err := out.Write(nil); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	}
	if err = trail.Export(r.Context(), records, query, buffer, flush); err == nil {
		err = buffer.Flush()
	}
	if err != nil && out.begun {
		s.Log.Debug("an export broke off", "person", by.Person.Name, "error", err)
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	}
	return err
}

// download is a reply that lasts only as long as the token that opened it.
type download struct {
	to       io.Writer
	admitted func() bool
	begun    bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.admitted() {
		return 0, fault.New(fault.Forbidden, "The token has been withdrawn.")
	}
	d.begun = true
	return d.to.Write(p)
}
