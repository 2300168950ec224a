package web_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"interlock/internal/api/apitest"
	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
	"interlock/internal/testenv"
)

type screen struct {
	name          string
	width, height int64
}

var screens = []screen{{"phone", 390, 844}, {"desktop", 1280, 800}}

// tab is a real browser's.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string
}

// TestChromium has one browser and one daemon for all, since starting them is most of the cost.
func TestChromium(t *testing.T) {
	t.Parallel()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	for _, name := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"} {
		options = append(options, chromedp.Flag(name, true))
	}
	r := apitest.Start(t)
	ctx, giveUp := context.WithTimeout(t.Context(), 5*rig.Patience)
	defer giveUp()
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()

	b := tab{t, ctx, r.URL}
	for _, s := range screens {
		t.Log("on a", s.name)
		b.do(chromedp.EmulateViewport(s.width, s.height))
		b.open("/")
		b.signIn(rig.Oncall)
		votesAndStaysUpToDate(r, b, s.name)
		b.click(".who button")
		b.sees("Your token")
	}
	fitsEveryPage(r, b)
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) open(path string) { b.do(chromedp.Navigate(b.origin + path)) }

func (b tab) signIn(person string) {
	b.value[string](fmt.Sprintf(`document.getElementById("token").value = %q`, rig.Token(person)))
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), "\r"))
	b.sees("Sign out")
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.until(`document.readyState == "complete" && !document.body.classList.contains("settling")`)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) value[T any](expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	check(b.t, err)
	return value
}

// until goes on asking through a navigation.
func (b tab) until(condition string, args ...any) {
	b.t.Helper()
	condition = fmt.Sprintf(condition, args...)
	rig.Eventually(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition))
		return holds && err == nil
	})
}

func (b tab) sees(text string) {
	b.t.Helper()
	b.until(`document.body.innerText.includes(%q)`, text)
}

const approveComesEarly = `document.getElementById("approve")?.getBoundingClientRect().top <
	document.querySelector("[id^=block]:last-child")?.getBoundingClientRect().bottom - innerHeight / 2`

// look fails if the page is ill laid out on a screen, and under go test -artifacts keeps its pictures, in light and dark.
func (b tab) look(name string) {
	b.t.Helper()
	for _, s := range screens {
		b.do(chromedp.EmulateViewport(s.width, s.height))
		if b.value[bool](`document.documentElement.scrollWidth > document.documentElement.clientWidth`) {
			b.t.Errorf("the page %s scrolls sideways on a %s", name, s.name)
		}
		if b.value[bool](approveComesEarly) {
			b.t.Errorf("the page %s has Approve well before the plan's end on a %s", name, s.name)
		}
		if flag.Lookup("test.artifacts").Value.String() == "true" {
			b.photograph(name + "-" + s.name)
		}
	}
}

func (b tab) photograph(name string) {
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		check(b.t, err)
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+"-"+scheme+".png"), picture, 0o600))
	}
}

// watchGuard notes whether the buttons are ever deaf to taps, which they are too briefly to ask.
// At the top of the page, the browser does not scroll to keep them in place.
const watchGuard = `scrollTo(0, 0), new MutationObserver(() => {
	window.guarded ||= getComputedStyle(document.getElementById("approve")).pointerEvents == "none";
}).observe(document.body, {attributes: true}), true`

// votesAndStaysUpToDate leaves nothing pending or frozen. The label keeps its requests from being repeats.
func votesAndStaysUpToDate(r apitest.Rig, b tab, label string) {
	b.sees("Nothing is waiting")
	written := len(r.PVE.Writes())
	first := r.Park("ssh_exec", `{"host": "web1", "command": "rm /tmp/%s"}`, label)
	second := r.Park("update_guest", `{"vmid": 105, "set": {"description": %q}}`, label)
	b.until(`document.title.startsWith("(2) ") && document.querySelectorAll(".row").length == 2`)

	// A row that ends, a row that comes and a banner all leave this one where it is.
	place := fmt.Sprintf(`JSON.stringify(document.getElementById("r%s").getBoundingClientRect())`, second)
	before := b.value[string](place)
	r.Vote(rig.DBA, first, "reject")
	third := r.Park("update_guest", `{"vmid": 100, "set": {"description": %q}}`, label)
	r.HTTP(rig.DBA, "POST", "/api/freeze", `{"agent": "other"}`)
	b.sees("has frozen")
	b.until(`document.querySelectorAll(".row").length == 3 && document.querySelectorAll(".gone").length == 1`)
	if after := b.value[string](place); after != before {
		b.t.Errorf("the row moved from %s to %s", before, after)
	}
	r.HTTP(rig.Oncall, "POST", "/api/unfreeze", `{"agent": "other"}`)

	b.click("#r" + second + " a")
	b.sees("+ description: " + label)
	b.click("#approve")
	b.sees("Approved by oncall. Done")

	b.open("/requests/" + third)
	b.do(chromedp.SendKeys(chromedp.CSS("#comment"), "No"))
	b.value[bool](watchGuard)
	r.HTTP(rig.DBA, "POST", "/api/requests/"+third+"/approve", `{"comment": "`+strings.Repeat(`A line.\n`, 20)+`"}`)
	b.sees("dba approved through the API")
	if !b.value[bool](`window.guarded === true`) {
		b.t.Error("the buttons took taps right after they moved")
	}
	b.do(chromedp.KeyEvent("pe"))
	b.click("#reject")
	b.sees("Rejected by oncall")
	if told := r.Await(third).Is("rejected").Error.Message; !strings.HasSuffix(told, "Nope") {
		b.t.Errorf("the agent was told %q", told)
	}
	if writes := r.PVE.Writes()[written:]; len(writes) != 1 {
		b.t.Errorf("Proxmox got %v", writes)
	}
}

func fitsEveryPage(r apitest.Rig, b tab) {
	b.look("sign-in")
	link, err := r.Inside.SignInLink(rig.Oncall)
	check(b.t, err)
	b.open(strings.TrimPrefix(link, r.URL))
	b.sees("Nothing is waiting")

	overtaken := r.Park("stop_guest", `{"vmid": 104}`)
	b.open("/requests/" + overtaken)
	b.do(chromedp.SendKeys(chromedp.CSS("#comment"), "Half"))
	r.Vote(rig.DBA, overtaken, "reject")
	b.sees("Your comment was not sent")
	b.until(`document.activeElement.value == "Half" && !document.getElementById("approve")`)

	var steps []string
	for vmid := 300; vmid < 310; vmid++ {
		guest := pvesim.VM(vmid, fmt.Sprint("app-", vmid), fmt.Sprint("pve", vmid%3+1), "debian")
		guest.Running = true
		r.PVE.AddGuest(guest)
		steps = append(steps, fmt.Sprintf(`{"tool": "guest_exec", "arguments": {"vmid": %d, "command": "apt-get update && apt-get upgrade -y"}},
			{"tool": "reboot_guest", "arguments": {"vmid": %[1]d}}`, vmid))
	}
	r.Host.SetFile("/etc/app.conf", "listen = 80\nworkers = 4\nlog = info\n")
	done := r.Park("guest_exec", `{"vmid": 105, "command": "apt-get upgrade -y", "reason": "Security updates are waiting."}`)
	r.HTTP(rig.Oncall, "POST", "/api/requests/"+done+"/approve", `{"grant": true, "comment": "Fine on staging."}`)
	r.Await(done).Is("done")
	for name, id := range map[string]string{
		"done":   done,
		"delete": r.Park("delete_guest", `{"vmid": 106, "reason": "It has been off since the migration, and local-lvm on pve3 is 93 percent full."}`),
		"change": r.Park("submit_change", `{"steps": [%s], "reason": "Patch day."}`, strings.Join(steps, ",")),
		"write":  r.Park("write_file", `{"host": "web1", "path": "/etc/app.conf", "content": "listen = 80\nworkers = 8\nlog = info\n"}`),
		"long":   r.Park("ssh_exec", `{"host": "web1", "command": "# tidy\n  rm /%s\u202e", "stdin": "y\n", "reason": %[1]q}`, strings.Repeat("x", 200)),
		"denied": r.Call("stop_guest", `{"vmid": 102}`).Is("denied").RequestID,
	} {
		b.open("/requests/" + id)
		b.look(name)
	}
	b.open("/")
	b.look("pending")
	r.HTTP(rig.DBA, "POST", "/api/freeze", `{"reason": "Storage incident."}`)
	for _, name := range []string{"history", "grants", "freeze"} {
		b.open("/" + name)
		b.look(name)
	}
}
