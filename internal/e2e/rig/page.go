package rig

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
)

// Page is someone who is signed in to the page, in a browser without JavaScript.
type Page struct {
	url    string
	client *http.Client
	csrf   string
}

var csrfField = regexp.MustCompile(`name="csrf" value="(\w+)"`)

// SignIn signs a person in with their token.
func (d *Daemon) SignIn(person string) Page {
	d.t.Helper()
	jar, err := cookiejar.New(nil)
	check(d.t, err)
	page := Page{url: d.URL, client: &http.Client{Transport: unpooled, Jar: jar, Timeout: Patience}}
	status, body := page.Submit("/sign-in", url.Values{"token": {Token(person)}})
	field := csrfField.FindStringSubmatch(body)
	if field == nil {
		d.t.Fatalf("%s's sign-in got %d: %s", person, status, body)
	}
	page.csrf = field[1]
	return page
}

// Press presses a button on a request's page, and returns the HTTP status of the page that follows.
func (p Page) Press(id, button string) int {
	status, _ := p.Submit("/requests/"+id, url.Values{"do": {button}})
	return status
}

// Submit posts a form as the page's own do. If it could not be sent, the status is 0 and the body says why.
func (p Page) Submit(path string, form url.Values) (status int, body string) {
	form.Set("csrf", p.csrf)
	return read(p.client.PostForm(p.url+path, form))
}

// Get loads a page, and answers as [Page.Submit] does.
func (p Page) Get(path string) (status int, body string) { return read(p.client.Get(p.url + path)) }

func read(response *http.Response, err error) (status int, body string) {
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}
