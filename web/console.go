package web

import (
	"net/http"
	"strings"
	"time"

	"interlock/internal/api"
	"interlock/internal/approval"
	"interlock/internal/console"
	"interlock/internal/describe"
	"interlock/internal/gate"
)

var (
	consoleLinkTemplate   = ownTemplate("console-link")
	consoleScreenTemplate = ownTemplate("console-screen")
	// screenPolicy also allows the images that noVNC makes of JPEG tiles and of the cursor.
	screenPolicy = strings.Replace(contentPolicy, "img-src 'self'", "img-src 'self' data:", 1)
)

// consoles is the pages behind the links of open_console.
type consoles struct {
	*Site
	maxSession time.Duration
}

// ServeConsoles adds those pages, and the files of noVNC that they need.
func (s *Site) ServeConsoles(noVNC http.Handler, maxSession time.Duration) {
	c := consoles{Site: s, maxSession: maxSession}
	s.routes.Handle("GET /novnc/", http.StripPrefix("/novnc/", noVNC))
	s.Handle("GET "+console.Path+"{id}", c.offer)
	s.Handle("POST "+console.Path+"{id}", c.open)
	s.Handle("GET "+console.Path+"{id}/socket", c.connect)
}

// liveLinks returns the paths of a request's console links that the visitor could spend.
func (s *Site) liveLinks(v *Visit, r *approval.Request) (paths []string) {
	for _, step := range r.Steps {
		if step.Link == "" {
			continue
		}
		if link, _, err := s.Gate.Link(v.By, step.Link); err == nil && link.Dead(time.Now()) == nil {
			paths = append(paths, console.Path+link.ID)
		}
	}
	return paths
}

type consoleView struct {
	gate.Link
	Guest, Agent string
	MaxSession   string
	// Dead says why the link no longer works, and Next what to do about it.
	Dead, Next string
}

func (c consoles) page(link gate.Link, r *approval.Request) (Page, *consoleView) {
	view := &consoleView{Link: link, Guest: r.Steps[link.Step].Targets[0].String(), Agent: r.Agent, MaxSession: describe.Span(c.maxSession)}
	return Page{Template: consoleLinkTemplate, Title: "Console of " + view.Guest, Data: view}, view
}

// offer spends nothing, since previews and prefetches GET a link too.
func (c consoles) offer(w http.ResponseWriter, v *Visit) error { return c.show(w, v, nil) }

// show renders a link as it stands, with the reason why a click has just failed, if one has.
func (c consoles) show(w http.ResponseWriter, v *Visit, refusal error) error {
	link, r, err := c.Gate.Link(v.By, v.PathValue("id"))
	if err != nil {
		return err
	}
	page, view := c.page(link, r)
	if dead := link.Dead(time.Now()); dead != nil {
		page.Status, view.Dead, view.Next = http.StatusGone, dead.Message, dead.Next
	} else if refusal != nil {
		told := c.explain(refusal)
		page.Status, page.Problem = api.StatusOf(told), told.Message
	}
	return c.Render(w, v, page)
}

func (c consoles) open(w http.ResponseWriter, v *Visit) error {
	link, r, err := c.Gate.Link(v.By, v.PathValue("id"))
	if err != nil {
		return err
	}
	if err := c.Gate.SpendLink(v.Context(), v.By, link.ID); err != nil {
		return c.show(w, v, err)
	}
	page, _ := c.page(link, r)
	page.Template = consoleScreenTemplate
	w.Header().Set("Content-Security-Policy", screenPolicy)
	return c.Render(w, v, page)
}

// connect has no page to answer with once it holds the socket. When that
// closes, the browser goes back to the link, which says why.
func (c consoles) connect(w http.ResponseWriter, v *Visit) error {
	link, _, err := c.Gate.Link(v.By, v.PathValue("id"))
	if err != nil {
		return err
	}
	if late := link.Unconnectable(v.By.Person, time.Now()); late != nil {
		return late
	}
	socket, err := console.Viewer(w, v.Request, c.PublicURL)
	if err == nil {
		defer socket.Close()
		viewer := gate.Viewer{ReadWriter: socket, Limit: c.maxSession, SignedOut: func() bool {
			return c.recognise(v) == nil && v.session == ""
		}}
		err = c.Gate.Connect(v.Context(), v.By, link.ID, viewer)
	}
	if err != nil {
		c.Log.Warn("a console did not connect", "request", link.Request, "error", err)
	}
	return nil
}
