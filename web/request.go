package web

import (
	"net/http"
	"slices"
	"time"

	"interlock/internal/api"
	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/fault"
	"interlock/internal/gate"
)

var requestTemplate = ownTemplate("request", "plan")

// ballots and remedies hold what each button of a request's page does.
var (
	ballots = map[string]approval.Ballot{
		"approve":     {Decision: approval.Approve},
		"grant":       {Decision: approval.Approve, Grant: true},
		"break-glass": {Decision: approval.Approve, BreakGlass: true},
		"reject":      {Decision: approval.Reject},
	}
	remedies = map[string]gate.Remedy{"undo": gate.Undo, "remove-snapshot": gate.RemoveSnapshot}
)

type requestView struct {
	describe.Description
	// Can holds the buttons that would work for this person.
	Can map[string]bool
	// WhyNot says why their plain approval would not count.
	WhyNot string
	// Comment is what they typed, if their vote was refused.
	Comment    string
	MaxComment int
	// Granting is set while the grant that this request gave is in force.
	Granting bool
	// AllowedBy holds the requests whose grants stood in for votes.
	AllowedBy []string
	// Consoles holds the links of the request that this person could open now.
	Consoles []string
}

func (s *Site) request(w http.ResponseWriter, v *Visit) error { return s.showRequest(w, v, Page{}) }

func (s *Site) showRequest(w http.ResponseWriter, v *Visit, page Page) error {
	r, err := s.Gate.Reveal(v.PathValue("id"))
	if err != nil {
		return err
	}
	grants, err := s.Gate.Grants()
	if err != nil {
		return err
	}
	people, now := s.Directory.People(), time.Now()
	view := requestView{
		Description: describe.Of(r, people, now), Can: map[string]bool{}, AllowedBy: r.Grants,
		Comment: v.text("comment"), MaxComment: approval.MaxComment, Consoles: s.liveLinks(v, r),
		Granting: slices.ContainsFunc(grants, func(g approval.Grant) bool { return g.ID == r.ID }),
	}
	for button, ballot := range ballots {
		ballot.Comment = "yet to be typed"
		err := r.Check(approval.Vote{Person: v.By.Person.Name, Ballot: ballot, Channel: v.By.Channel, At: now}, people)
		view.Can[button] = err == nil
		if button == "approve" && err != nil && r.Status == approval.Pending {
			view.WhyNot = describe.Escape(err.Error())
		}
	}
	page.Template, page.Title, page.Events, page.Data = requestTemplate, view.Title, "/events?request="+r.ID, view
	return s.Render(w, v, page)
}

// answer shows a refusal on the request's own page, with the comment still there.
func (s *Site) answer(w http.ResponseWriter, v *Visit) error {
	r, err := s.press(v, v.PostFormValue("do"))
	if err != nil {
		told := s.explain(err)
		return s.showRequest(w, v, Page{Status: api.StatusOf(told), Problem: told.Message})
	}
	return seeOther(w, v, "/requests/"+r.ID)
}

func (s *Site) press(v *Visit, button string) (*approval.Request, error) {
	if ballot, ok := ballots[button]; ok {
		ballot.Comment = v.text("comment")
		return s.Gate.Vote(v.By, v.PathValue("id"), ballot)
	}
	if remedy, ok := remedies[button]; ok {
		return s.Gate.Remedy(v.Context(), v.By, v.PathValue("id"), remedy)
	}
	return nil, errNoSuchButton
}

var errNoSuchButton = fault.New(fault.InvalidArgument, "The form did not say which button was pressed.")
