package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"interlock/internal/api"
	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/identity"
)

const pageSize = 50

var (
	pendingTemplate = ownTemplate("pending", "rows")
	historyTemplate = ownTemplate("history", "rows")
)

// list is one page of requests.
type list struct {
	Rows  []row
	Query url.Values
	// Next is the address of the next page, if there is one.
	Next     string
	Statuses []approval.Status
	Agents   []string
}

// row is a glance at a request. It has no buttons: nobody votes on a glance.
type row struct {
	describe.Description
	Agent string
	Tags  []string
	// Gist is the start of what tells it from its like: its command, its file or else its reason.
	Gist   string
	Quoted bool
	// Yours is set if the person's approval would count.
	Yours bool
}

func (s *Site) pending(w http.ResponseWriter, v *Visit) error {
	return s.list(w, v, Page{Template: pendingTemplate, Title: "Pending"}, url.Values{"status": {string(approval.Pending)}, "cursor": {v.FormValue("cursor")}})
}

func (s *Site) history(w http.ResponseWriter, v *Visit) error {
	return s.list(w, v, Page{Template: historyTemplate, Title: "History"}, v.URL.Query())
}

func (s *Site) list(w http.ResponseWriter, v *Visit, page Page, query url.Values) error {
	filter, err := api.FilterOf(query)
	if err != nil {
		return err
	}
	found, err := s.Gate.Requests(filter, pageSize)
	if err != nil {
		return err
	}
	data := list{Query: query, Statuses: approval.Statuses, Agents: s.Directory.AgentNames()}
	for _, r := range found.Requests {
		data.Rows = append(data.Rows, rowOf(r, v.By.Person, s.Directory.People()))
	}
	if found.Next != "" {
		next := maps.Clone(query)
		next.Set("cursor", found.Next)
		data.Next = v.URL.Path + "?" + next.Encode()
	}
	page.Events, page.Data = "/events", data
	return s.Render(w, v, page)
}

func rowOf(r *approval.Request, person identity.Person, people identity.Roster) row {
	row := row{Description: describe.Of(r, people, time.Now()), Agent: r.Agent}
	row.Yours = slices.Contains(row.Awaited, describe.Escape(person.Name))
	for _, target := range row.Targets {
		row.Tags = append(row.Tags, target.Tags...)
	}
	slices.Sort(row.Tags)
	row.Tags = slices.Compact(row.Tags)

	if subject, alone := r.Subject(); alone && subject.Command != nil {
		row.Gist = subject.Command.Text
	} else if alone && subject.File != nil {
		row.Gist = subject.File.Path
	} else {
		row.Gist, row.Quoted = cmp.Or(r.Reason, r.LateReason), true
	}
	const longestGist = 160
	if runes := []rune(row.Gist); len(runes) > longestGist {
		row.Gist = string(runes[:longestGist]) + "…"
	}
	if row.Quoted {
		row.Gist = describe.EscapeLines(row.Gist)
	} else {
		row.Gist = describe.Escape(row.Gist) // a row would show a line feed as a space, and "# note\nrm x" as a comment
	}
	return row
}
