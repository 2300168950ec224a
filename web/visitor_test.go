package web_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"interlock/internal/api/apitest"
	"interlock/internal/e2e/rig"
)

// visitor is a browser without JavaScript.
type visitor struct {
	t      *testing.T
	origin string
	client *http.Client
	header http.Header
}

type page struct {
	t      *testing.T
	status int
	path   string
	header http.Header
	body   string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stranger(t *testing.T, r apitest.Rig) *visitor {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &visitor{t: t, origin: r.URL, client: &http.Client{Jar: jar}, header: http.Header{}}
}

func signedIn(t *testing.T, r apitest.Rig, person string) *visitor {
	t.Helper()
	v := stranger(t, r)
	v.post("/sign-in", "token", rig.Token(person)).is(http.StatusOK).has("Sign out")
	return v
}

func (v *visitor) staysPut() *visitor {
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

func (v *visitor) get(path string) page { return v.send(http.MethodGet, path, "") }

// post takes names and values in turn.
func (v *visitor) post(path string, fields ...string) page {
	form := url.Values{}
	for field := range slices.Chunk(fields, 2) {
		form.Set(field[0], field[1])
	}
	return v.send(http.MethodPost, path, form.Encode())
}

// submit posts as one of the site's own forms does.
func (v *visitor) submit(path string, fields ...string) page {
	return v.post(path, append(fields, "csrf", v.get("/").all(`name="csrf" value="(\w+)"`)[0])...)
}

func (v *visitor) send(method, path, body string) page {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.origin+path, strings.NewReader(body))
	check(v.t, err)
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := v.client.Do(request)
	check(v.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	check(v.t, err)
	return page{v.t, reply.StatusCode, reply.Request.URL.RequestURI(), reply.Header, string(text)}
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s has status %d, want %d:\n%s", p.path, p.status, status, p.body)
	}
	return p
}

func (p page) has(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(p.body), text) {
			p.t.Errorf("%s lacks %q:\n%s", p.path, text, p.body)
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.body, text) {
			p.t.Errorf("%s has %q:\n%s", p.path, text, p.body)
		}
	}
	return p
}

// all returns the first group of each match.
func (p page) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func (p page) buttons(want ...string) page {
	p.t.Helper()
	if got := p.all(`name="do" value="([\w-]+)"`); !slices.Equal(got, want) {
		p.t.Errorf("%s has the buttons %q, want %q", p.path, got, want)
	}
	return p
}
