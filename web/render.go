package web

import (
	"bytes"
	"cmp"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"interlock/internal/describe"
	"interlock/internal/identity"
)

var functions = template.FuncMap{
	"escape": describe.Escape,
	"moment": describe.Moment,
	"stamp":  func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"until":  func(t time.Time) string { return describe.Span(time.Until(t)) },
	"grant":  describe.Grant,
	"freeze": describe.Freeze,
	"join":   strings.Join,
	"lines":  strings.Lines,
	"diff":   diffRuns,
}

var errorTemplate = ownTemplate("error")

// Template parses files that define "main" into the site's layout, and panics
// if they are malformed. Their dot has the fields of [Page], and Person and CSRF.
func Template(from fs.FS, names ...string) *template.Template {
	layout := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/layout.html"))
	return template.Must(layout.ParseFS(from, names...))
}

func ownTemplate(names ...string) *template.Template {
	for i, name := range names {
		names[i] = "templates/" + name + ".html"
	}
	return Template(files, names...)
}

// Page is what goes inside the layout.
type Page struct {
	// Template comes from [Template].
	Template *template.Template
	// Status is 200 unless it is set.
	Status int
	Title  string
	// Problem says why what the person just did had no effect.
	Problem string
	// Events is the stream that tells when the page is out of date. A page with none is not kept up to date.
	Events string
	Data   any
}

// surroundings is what every page shows to someone who is signed in.
type surroundings struct {
	Pending int
	Banners []string
}

func (s *Site) surroundings() (around surroundings, err error) {
	if around.Pending, err = s.Gate.Pending(); err != nil {
		return around, err
	}
	freezes, err := s.Gate.Freezes()
	for _, freeze := range freezes {
		around.Banners = append(around.Banners, describe.Freeze(freeze))
	}
	for _, warning := range s.Warnings() {
		around.Banners = append(around.Banners, describe.EscapeLines(warning))
	}
	return around, err
}

// Render sends a page, or nothing if it returns an error.
func (s *Site) Render(w http.ResponseWriter, v *Visit, page Page) (err error) {
	view := struct {
		Page
		surroundings
		Person identity.Person
		CSRF   string
		Path   string
	}{Page: page, Person: v.By.Person, CSRF: v.CSRF(), Path: v.URL.Path}
	view.Problem = describe.Escape(page.Problem)
	if v.session != "" {
		if view.surroundings, err = s.surroundings(); err != nil {
			return err
		}
	}
	var body bytes.Buffer
	if err := page.Template.Execute(&body, view); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(page.Status, http.StatusOK))
	_, _ = body.WriteTo(w) // a browser that has left needs no answer
	return nil
}

func serveAsset(w http.ResponseWriter, v *Visit) error {
	content, err := files.ReadFile("assets/" + v.PathValue("name"))
	if err != nil {
		return errNoSuchPage
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+identity.HashToken(string(content))+`"`)
	http.ServeContent(w, v.Request, v.PathValue("name"), time.Time{}, bytes.NewReader(content))
	return nil
}

// diffRun is neighbouring lines of a diff that begin with the same mark.
type diffRun struct{ Mark, Text string }

// diffRuns leaves out the two lines that name the files.
func diffRuns(diff string) (runs []diffRun) {
	rest := strings.SplitAfterN(diff, "\n", 3)[2]
	for rest != "" {
		length := 0
		for line := range strings.Lines(rest) {
			if line[0] != rest[0] {
				break
			}
			length += len(line)
		}
		runs, rest = append(runs, diffRun{rest[:1], rest[:length]}), rest[length:]
	}
	return runs
}
