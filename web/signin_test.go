//nolint:thelper // The functions that take a rig are subtests.
package web_test

import (
	"net/http"
	"strings"
	"testing"

	"interlock/internal/api/apitest"
	"interlock/internal/config"
	"interlock/internal/e2e/rig"
	"interlock/internal/identity"
)

func TestSigningIn(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t)
	r.Share("a link signs in once", aLinkSignsInOnce)
	r.Share("sign in returns to the page asked for", signInReturnsToThePageAskedFor)
	r.Share("strangers see nothing", strangersSeeNothing)
	r.Share("foreign forms do nothing", foreignFormsDoNothing)
	r.Share("a sign in is recorded", aSignInIsRecorded)
	r.Share("failed sign ins lock nobody out", failedSignInsLockNobodyOut)
}

func signInReturnsToThePageAskedFor(t *testing.T, r apitest.Rig) {
	path := "/requests/" + r.Park("delete_guest", `{"vmid": 106}`)
	v := stranger(t, r)
	next := v.get(path).lacks("old-test").all(`name="next" value="(.*?)"`)[0]
	v.post("/sign-in", "token", rig.Token(rig.Assistant), "next", next).is(http.StatusUnauthorized).has(path).lacks(rig.Token(rig.Assistant))
	v.post("/sign-in", "token", " "+rig.Token(rig.Oncall)+"\n", "next", next).is(http.StatusOK).has("Delete VM 106 (old-test)")

	v.staysPut()
	for _, foreign := range []string{"//example.invalid", `/\example.invalid`, "https://example.invalid", "/\t/example.invalid", "/x/..//example.invalid", ""} {
		to := v.post("/sign-in", "token", rig.Token(rig.Oncall), "next", foreign).is(http.StatusSeeOther).header.Get("Location")
		if to != "/" && to != "/example.invalid" {
			t.Errorf("next=%q leads to %q", foreign, to)
		}
	}
}

func strangersSeeNothing(t *testing.T, r apitest.Rig) {
	path := "/requests/" + r.Park("delete_guest", `{"vmid": 106}`)
	v := stranger(t, r).staysPut()
	v.header.Set("Authorization", "Bearer "+rig.Token(rig.Assistant))
	for _, path := range []string{"/", "/history", "/grants", "/freeze", "/events", path} {
		v.get(path).is(http.StatusSeeOther)
	}
	v.post(path, "do", "approve").is(http.StatusUnauthorized).lacks("old-test")
	v.get("/nothing").is(http.StatusNotFound)
	v.get("/assets/..%2Ftemplates%2Flayout.html").is(http.StatusNotFound)
}

func TestCookieFlags(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, func(c *config.Config) { c.PublicURL = "https://interlock.example.com" })
	cookie, err := http.ParseSetCookie(stranger(t, r).staysPut().post("/sign-in", "token", rig.Token(rig.DBA)).header.Get("Set-Cookie"))
	check(t, err)
	if cookie.Name != "__Host-interlock" || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge <= 0 {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestSessionsEnd(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t)
	removed, rekeyed, kept := signedIn(t, r, rig.DBA), signedIn(t, r, rig.Backup), signedIn(t, r, rig.Oncall)
	delete(r.Settings.People, rig.DBA)
	r.Settings.People[rig.Backup] = config.Person{TokenSHA256: identity.HashToken(identity.NewToken())}
	r.Inside.Directory.Replace(r.Settings)
	removed.get("/").has("Your token")
	rekeyed.get("/").has("Your token")
	kept.get("/").has("Sign out")

	copied := stranger(t, r)
	cookie, _, _ := strings.Cut(stranger(t, r).staysPut().post("/sign-in", "token", rig.Token(rig.Oncall)).header.Get("Set-Cookie"), ";")
	copied.header.Set("Cookie", cookie)
	copied.submit("/sign-out").has("Your token")
	copied.get("/").has("Your token")
}

func failedSignInsLockNobodyOut(t *testing.T, r apitest.Rig) {
	v := stranger(t, r)
	v.post("/sign-in", "token", "wrong").is(http.StatusUnauthorized)
	rig.Eventually(t, "failures are limited", func() bool { return v.post("/sign-in", "token", "wrong").status == http.StatusTooManyRequests })
	for way, fail := range map[string]func() int{
		"a link":  func() int { return v.get("/sign-in/wrong").status },
		"the API": func() int { status, _ := r.HTTP("nobody", http.MethodGet, "/api/requests", ""); return status },
	} {
		rig.Eventually(t, way+" is limited", func() bool { return fail() == http.StatusTooManyRequests })
	}
	signedIn(t, r, rig.Oncall)
	for name, want := range map[string]int{rig.Oncall: http.StatusOK, rig.Assistant: http.StatusUnauthorized, "": http.StatusUnauthorized} {
		if status, reply := r.HTTP(name, http.MethodGet, "/api/requests", ""); status != want {
			t.Errorf("%q got %d %s", name, status, reply)
		}
	}
}

func aLinkSignsInOnce(t *testing.T, r apitest.Rig) {
	link, err := r.Inside.SignInLink(rig.DBA)
	check(t, err)
	path := strings.TrimPrefix(link, r.URL)
	stranger(t, r).get(path).is(http.StatusOK).has("Sign in as dba").lacks("Sign out")
	v := stranger(t, r)
	v.post(path).is(http.StatusOK).has("Sign out")
	v.get(path).is(http.StatusOK).has("Nothing is waiting")
	stranger(t, r).post(path).is(http.StatusUnauthorized).has("has been used")
	if _, err := r.Inside.SignInLink(rig.Assistant); err == nil {
		t.Error("an agent got a link")
	}
}

func foreignFormsDoNothing(t *testing.T, r apitest.Rig) {
	path := "/requests/" + r.Park("delete_guest", `{"vmid": 106}`)
	v := signedIn(t, r, rig.Oncall)
	v.post(path, "do", "approve").is(http.StatusForbidden)
	v.post(path, "do", "approve", "csrf", signedIn(t, r, rig.DBA).get("/").all(`name="csrf" value="(\w+)"`)[0]).is(http.StatusForbidden)
	for name, value := range map[string]string{"Origin": "https://example.invalid", "Sec-Fetch-Site": "same-site"} {
		v.header = http.Header{name: {value}}
		v.submit(path, "do", "approve").is(http.StatusForbidden)
	}
	shown := v.get(path+"?do=approve").buttons("reject", "approve")
	if policy := shown.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
}

func aSignInIsRecorded(t *testing.T, r apitest.Rig) {
	signedIn(t, r, rig.Backup)
	if _, trail := r.HTTP(rig.Oncall, http.MethodGet, "/api/audit", ""); !strings.Contains(trail, `"kind":"sign_in","person":"backup"`) {
		t.Errorf("the trail is %s", trail)
	}
}
