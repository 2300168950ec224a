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

// onEachScreen gives test a daemon and a browser of its own for each width.
func onEachScreen(t *testing.T, test func(apitest.Rig, tab)) {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	for _, name := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"} {
		options = append(options, chromedp.Flag(name, true))
	}
	for _, s := range screens {
		t.Run(s.name, func(t *testing.T) {
			r := apitest.Start(t)
			ctx, giveUp := context.WithTimeout(t.Context(), 3*rig.Patience)
			defer giveUp()
			ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
			defer stopBrowser()
			ctx, closeTab := chromedp.NewContext(ctx)
			defer closeTab()
			b := tab{t, ctx, r.URL}
			b.do(chromedp.EmulateViewport(s.width, s.height))
			test(r, b)
		})
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) open(path string) { b.do(chromedp.Navigate(b.origin + path)) }

func (b tab) signIn(person string) {
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), rig.Token(person)+"\r"))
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

// look fails if the page is wider than the screen, and under go test -artifacts keeps its picture, in light and dark.
func (b tab) look(name string) {
	b.t.Helper()
	if b.value[bool](`document.documentElement.scrollWidth > document.documentElement.clientWidth`) {
		b.t.Errorf("the page %s scrolls sideways", name)
	}
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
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

func TestChromiumVotesAndStaysUpToDate(t *testing.T) {
	onEachScreen(t, func(r apitest.Rig, b tab) {
		b.open("/")
		b.signIn(rig.Oncall)
		b.sees("Nothing is waiting")
		first := r.Park("stop_guest", `{"vmid": 104}`)
		second := r.Park("delete_guest", `{"vmid": 106}`)
		b.until(`document.title.startsWith("(2) ") && document.querySelectorAll(".row").length == 2`)

		// A row that ends, a row that comes and a banner all leave this one where it is.
		place := fmt.Sprintf(`JSON.stringify(document.getElementById("r%s").getBoundingClientRect())`, second)
		before := b.value[string](place)
		r.Vote(rig.DBA, first, "reject")
		third := r.Park("reboot_guest", `{"vmid": 100}`)
		r.HTTP(rig.DBA, "POST", "/api/freeze", `{"agent": "other"}`)
		b.sees("has frozen")
		b.until(`document.querySelectorAll(".row").length == 3 && document.querySelectorAll(".gone").length == 1`)
		if after := b.value[string](place); after != before {
			b.t.Errorf("the row moved from %s to %s", before, after)
		}
		b.look("moved")

		b.click("#r" + second + " a")
		b.sees("Disks lost")
		b.click("#approve")
		b.sees("Task result: OK")
		r.Await(second).Is("done")

		b.open("/requests/" + third)
		b.do(chromedp.SendKeys(chromedp.CSS("#comment"), "Not during"))
		r.Vote(rig.DBA, third, "approve")
		b.sees("dba approved through the API")
		b.do(chromedp.KeyEvent(" the sale."))
		b.click("#reject")
		b.sees("Rejected by oncall")
		if told := r.Await(third).Is("rejected").Error.Message; !strings.HasSuffix(told, "Not during the sale.") {
			b.t.Errorf("the agent was told %q", told)
		}
		if writes := r.PVE.Writes(); len(writes) != 1 {
			b.t.Errorf("Proxmox got %v", writes)
		}

		overtaken := r.Park("stop_guest", `{"vmid": 105}`)
		b.open("/requests/" + overtaken)
		b.do(chromedp.SendKeys(chromedp.CSS("#comment"), "Half a thou"))
		r.Vote(rig.DBA, overtaken, "reject")
		b.sees("Your comment was not sent")
		b.until(`document.activeElement.value == "Half a thou" && !document.getElementById("approve")`)
	})
}

func TestChromiumFitsEveryPage(t *testing.T) {
	onEachScreen(t, func(r apitest.Rig, b tab) {
		b.open("/")
		b.look("sign-in")
		link, err := r.Inside.SignInLink(rig.Oncall)
		check(b.t, err)
		b.open(strings.TrimPrefix(link, r.URL))
		b.sees("Nothing is waiting")

		var steps []string
		for _, vmid := range []int{100, 104, 105} {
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
			"config": r.Park("update_guest", `{"vmid": 101, "set": {"memory": 8192}}`),
			"long":   r.Park("ssh_exec", `{"host": "web1", "command": "# tidy\n  rm /%s\u202e", "stdin": "y\n", "reason": %[1]q}`, strings.Repeat("x", 200)),
			"denied": r.Call("stop_guest", `{"vmid": 102}`).Is("denied").RequestID,
		} {
			b.open("/requests/" + id)
			b.look(name)
		}
		b.open("/")
		b.look("pending")
		r.HTTP(rig.DBA, "POST", "/api/freeze", `{"reason": "Storage incident."}`)
		for _, name := range []string{"history", "grants", "freeze", "missing"} {
			b.open("/" + name)
			b.look(name)
		}
	})
}
