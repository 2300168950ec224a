package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"interlock/internal/audit"
	"interlock/internal/e2e/rig"
	"interlock/internal/sim/slacksim"
	"interlock/internal/testenv"
)

const (
	backupInStorage = `{"sub": "u-1", "email": "Backup@example.com", "email_verified": true, "groups": ["/Storage Team", "admin"]}`
	backupAlone     = `{"sub": "u-1", "email": "backup@example.com", "email_verified": true}`
)

func TestSignInThroughAProvider(t *testing.T) {
	t.Parallel()
	s := prepareSSO(t, rig.Options{Slack: true})
	s.Start()

	// While the provider is down, all else works.
	s.browser().open(s.URL+"/oidc/begin").is(http.StatusBadGateway, "cannot be reached")
	s.SignIn(rig.Oncall)
	// Nobody is known to be in storage, but someone may be.
	id := s.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	s.startProvider()
	rig.Eventually(t, "the daemon finds the provider", func() bool { return s.browser().open(s.URL+"/oidc/begin").status == http.StatusOK })

	for claims, problem := range map[string]string{
		``:               "access_denied",
		`{"sub": "u-9"}`: "No person has the subject &#34;u-9&#34;",
		`{"sub": "<b>"}`: "&lt;b&gt;",
		`{"sub": "u-9", "email": "backup@example.com", "email_verified": false}`:      "no verified email",
		`{"sub": "robot", "email": "backup@example.com", "email_verified": true}`:     "an agent cannot sign in",
		`{"sub": "u-auditor", "email": "backup@example.com", "email_verified": true}`: "fits two people",
	} {
		s.signIn(claims).is(http.StatusForbidden, problem)
	}

	// A callback works in the browser that began it, and once.
	b, other := s.browser(), s.browser()
	callback := b.logIn(s.URL+"/oidc/begin?next=//elsewhere.invalid", backupAlone).String()
	other.open(callback).is(http.StatusForbidden, "did not begin in this browser")
	other.open(s.URL + "/oidc/begin")
	other.open(callback).is(http.StatusForbidden, "not the last that this browser began")
	if landed := b.open(callback).is(http.StatusOK, "<span>backup</span>").at; landed != s.URL+"/" {
		t.Errorf("the sign-in led to %s", landed)
	}
	b.open(callback).is(http.StatusForbidden, "is over")

	// The group outlasts a restart, and holds in Slack.
	s.signIn(backupInStorage).is(http.StatusOK, "<span>backup</span>")
	s.Stop()
	s.Start()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	card, err := s.Slack.WaitMessage(ctx, slacksim.IsTopLevel, slacksim.Containing("old-test"))
	must(t, err)
	must(t, s.Slack.WaitConnections(ctx, 1))
	must(t, s.Slack.Click(ctx, rig.SlackID(rig.Backup), card, "Approve"))
	s.Await(id).Is("done")

	// Guest 100 takes two people, and a token and an account are still one.
	stop := s.Call("stop_guest", `{"vmid": 100, "reason": "It hangs."}`).Is("pending").RequestID
	wantStatus(t, "the first approval", s.Vote(rig.Backup, stop, "approve"), http.StatusOK)
	b.open(s.URL+"/requests/"+stop).is(http.StatusOK, "backup has already approved")

	// The provider's "admin" is mapped to nothing.
	records := s.Records(audit.SignIn)
	if last := records[len(records)-1]; len(records) != 3 || last.Person != rig.Backup ||
		!slices.Equal(last.Groups, []string{"ops", "storage"}) || !strings.HasPrefix(last.Note, "through "+s.issuer+` as "u-1"`) {
		t.Errorf("the sign-ins on record are %+v", records)
	}

	// A session ends when its entry names another account.
	b.open(s.URL).is(http.StatusOK, "Sign out")
	s.Reconfigure("backup@example.com", "successor@example.com")
	rig.Eventually(t, "the session has ended", func() bool { return strings.Contains(b.open(s.URL).at, "/sign-in") })

	s.signInWithChromium("/requests/" + id)
	if log := s.Log(); strings.Contains(log, oidcSecret) || strings.Contains(log, "eyJ") || strings.Contains(log, "nobody is in it") {
		t.Error("the log has a secret, a token or a false warning")
	}
}

// signInWithChromium goes by another site, as cookies and the content policy see it.
func (s *ssoRig) signInWithChromium(path string) {
	s.t.Helper()
	key := sha256.Sum256(s.certificate.RawSubjectPublicKeyInfo)
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(s.t, "chromium", "google-chrome")), chromedp.Headless, chromedp.StartTimeout(rig.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])),
	}
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*rig.Patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	until := func(condition string) {
		rig.Eventually(s.t, condition, func() bool {
			holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && `+condition))
			return holds && err == nil
		})
	}
	must(s.t, chromedp.Do(ctx, chromedp.Navigate(s.URL+path), chromedp.Click(chromedp.CSS("#provider"))))
	until(`location.hostname == "localhost"`)
	must(s.t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS("#claims"), `{"sub": "u-auditor"}`+"\r")))
	until(`location.pathname == "` + path + `" && document.querySelector(".who span").textContent == "auditor"`)
}

func TestGroupsReachEveryReplica(t *testing.T) {
	t.Parallel()
	s := prepareSSO(t, rig.Options{Store: rig.Postgres})
	second := s.Replica()
	s.Start()
	second.Start()
	s.startProvider()
	id := s.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	wantStatus(t, "the stock review's approval", s.Vote(rig.Oncall, id, "approve"), http.StatusOK)
	awaited := func(want bool) {
		t.Helper()
		rig.Eventually(t, "the first replica knows the groups", func() bool {
			return strings.Contains(s.Call("wait_request", `{"request_id": %q}`, id).Summary, "from backup") == want
		})
	}
	awaited(false)
	wantStatus(t, "an approval that adds nothing", s.Vote(rig.Oncall, id, "approve"), http.StatusConflict)

	// Each sign-in begins at the first and ends at the second.
	s.signIn(backupInStorage, second).is(http.StatusOK, "<span>backup</span>")
	awaited(true)
	s.signIn(backupAlone, second).is(http.StatusOK, "<span>backup</span>")
	awaited(false)
	s.signIn(backupInStorage, second).is(http.StatusOK, "<span>backup</span>")
	awaited(true)

	// What a store from the past says of groups may have been withdrawn since.
	second.Stop()
	s.Stop()
	s.Reconfigure("[oidc]", "[oidc]\nmax_session = '1ns'")
	s.Start("--restored")
	if status, body := s.HTTP(rig.Backup, http.MethodPost, "/api/freeze", `{"agent": "other", "reason": "It loops."}`); status != http.StatusOK {
		t.Fatal(status, body)
	}
	if records := s.Records(audit.Freeze); !slices.Equal(records[len(records)-1].Groups, []string{"ops"}) {
		t.Errorf("after a restore the freezes are %+v", records)
	}
	if landed := s.signIn(backupAlone).at; !strings.Contains(landed, "/sign-in?") {
		t.Errorf("a session past max_session opens %s", landed)
	}
}

func TestAgentsPresentJWTs(t *testing.T) {
	t.Parallel()
	s := prepareSSO(t, rig.Options{})
	s.Start()
	stopProvider := s.startProvider()
	ctx, resource := context.WithValue(t.Context(), oauth2.HTTPClient, s.browser().Client), s.URL+"/mcp"

	official := nodeCommand(t, "jwt-agent.ts", resource, s.issuer, "robot", oidcSecret)
	official.Env = append(os.Environ(), "NODE_EXTRA_CA_CERTS="+s.caFile())
	if out, err := official.CombinedOutput(); err != nil || !strings.Contains(string(out), `"status":"done"`) {
		t.Fatalf("the official client: %v\n%s", err, out)
	}
	if calls := s.Records(audit.Call); len(calls) != 1 || calls[0].Agent != "robot" {
		t.Errorf("the calls on record are %+v", calls)
	}

	machine := func(id, resource string) string {
		client := clientcredentials.Config{ClientID: id, ClientSecret: oidcSecret, TokenURL: s.issuer + "/token", EndpointParams: url.Values{"resource": {resource}}}
		token, err := client.Token(ctx)
		must(t, err)
		return token.AccessToken
	}
	client := oauth2.Config{
		ClientID: "interlock", ClientSecret: oidcSecret, RedirectURL: s.URL + "/oidc/callback", Scopes: []string{"openid", "mcp"},
		Endpoint: oauth2.Endpoint{AuthURL: s.issuer + "/auth", TokenURL: s.issuer + "/token"},
	}
	verifier, forMCP := oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", resource)
	callback := s.browser().logIn(client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), forMCP), `{"sub": "u-auditor"}`)
	person, err := client.Exchange(ctx, callback.Query().Get("code"), oauth2.VerifierOption(verifier), forMCP)
	must(t, err)
	robot, idToken := machine("robot", resource), person.Extra("id_token").(string)

	for token, problem := range map[string]string{
		"":                            "no bearer token",
		rig.Token(rig.DBA):            "invalid token",
		idToken:                       "audience is not",
		person.AccessToken:            `"u-auditor" is not an agent's`,
		machine("stranger", resource): `"stranger" is not an agent's`,
		machine("robot", "https://other.invalid/mcp"): "audience is not",
		robot[:len(robot)-20]:                         "could not be verified",
	} {
		challenge := s.present(token, "/mcp").is(http.StatusUnauthorized, problem).header.Get("WWW-Authenticate")
		if !strings.Contains(challenge, `resource_metadata="`+s.URL+`/.well-known/oauth-protected-resource/mcp"`) {
			t.Errorf("%s: the challenge is %q", problem, challenge)
		}
	}
	id := s.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	for _, token := range []string{robot, idToken, person.AccessToken} {
		s.present(token, "/api/requests/"+id+"/approve").is(http.StatusUnauthorized, "")
		s.browser().submit(s.URL+"/sign-in", "token", token).is(http.StatusUnauthorized, "not a person&#39;s token")
	}

	doctorSays := func(want string) {
		t.Helper()
		if out, _ := s.Run("doctor", "--config", s.Config); !strings.Contains(out, want) {
			t.Errorf("doctor does not say %q:\n%s", want, out)
		}
	}
	doctorSays("does not refuse the client")
	s.Reconfigure(oidcSecret, "mistyped")
	doctorSays(`answered 401 "invalid_client"`)
	s.Reconfigure(`ca_file = "provider.pem"`, "")
	doctorSays("unknown authority")

	// The keys are known by now.
	stopProvider()
	s.present(robot, "/mcp").is(http.StatusOK, "serverInfo")
	s.Reconfigure(`oidc_subject = "robot"`, `oidc_subject = "successor"`)
	rig.Eventually(t, "the agent's subject is withdrawn", func() bool { return s.present(robot, "/mcp").status == http.StatusUnauthorized })
}
