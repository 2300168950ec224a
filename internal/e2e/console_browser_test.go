package e2e

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
	"interlock/internal/testenv"
)

// startTigerVNC returns the address of a screen of 720 by 480 that asks for the
// simulator's password, and shows X's black and white weave.
func (r consoleRig) startTigerVNC(ctx context.Context) string {
	r.t.Helper()
	obscure := exec.Command(testenv.Program(r.t, "tigervncpasswd"), "-f")
	obscure.Stdin = strings.NewReader(pvesim.VNCPassword + "\n")
	password, err := obscure.Output()
	r.check(err)
	passwordFile := filepath.Join(r.t.TempDir(), "password")
	r.check(os.WriteFile(passwordFile, password, 0o600))

	address := rig.FreeAddress(r.t)
	host, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(ctx, testenv.Program(r.t, "Xtigervnc"), "-displayfd", "1", "-retro", "-geometry", "720x480",
		"-interface", host, "-rfbport", port, "-SecurityTypes", "VncAuth", "-PasswordFile", passwordFile, "-nolisten", "tcp")
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	display, err := server.StdoutPipe()
	r.check(err)
	r.check(server.Start())
	r.t.Cleanup(func() { _ = server.Wait() })
	_, err = bufio.NewReader(display).ReadString('\n') // it names its display once it is ready
	r.check(err)
	return address
}

// consoleTab is the one tab of a Chromium.
type consoleTab struct {
	consoleRig
	ctx context.Context
}

func (tab consoleTab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	tab.check(chromedp.Do(tab.ctx, steps...))
}

func (tab consoleTab) get[T any](action chromedp.Action[T]) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, action)
	tab.check(err)
	return value
}

// until waits for an expression to be true. One that throws, as while a page is being left, is not yet true.
func (tab consoleTab) until(expression string) {
	tab.t.Helper()
	rig.Eventually(tab.t, expression, func() bool {
		holds, err := chromedp.Run(tab.ctx, chromedp.Evaluate[bool](expression))
		return holds && err == nil
	})
}

func (r consoleRig) startChromium() consoleTab {
	r.t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(r.t, "chromium", "google-chrome")), chromedp.Headless, chromedp.WindowSize(1100, 800),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(rig.Patience),
	}
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*rig.Patience)
	r.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	r.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	r.t.Cleanup(cancel)
	return consoleTab{r, ctx}
}

// shows is true once the canvas has a width, and much of black and of one other colour.
func shows(width int, abgr uint32) string {
	return fmt.Sprintf(`(() => {
		const canvas = document.querySelector("#screen canvas");
		const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
		return canvas.width === %d && [0xff000000, %d].every((colour) => pixels.filter((p) => p === colour).length > pixels.length / 5);
	})()`, width, abgr)
}

func says(selector, text string) string {
	return fmt.Sprintf(`document.querySelector(%q).textContent.includes(%q)`, selector, text)
}

// fitsNoVNC is true if the page decodes an image as noVNC does, and runs no inline script.
const fitsNoVNC = `(async () => {
	document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
	const image = Object.assign(new Image(), { src: document.querySelector("#screen canvas").toDataURL("image/jpeg") });
	return image.decode().then(() => !window.ran, () => false);
})()`

func TestChromiumSeesARealScreenOnce(t *testing.T) {
	t.Parallel()
	noVNC := cmp.Or(os.Getenv("NOVNC_DIR"), "/usr/share/novnc")
	if _, err := os.Stat(noVNC); err != nil {
		testenv.Missing(t, "novnc")
	}
	r := consoleRig{rig.Start(t, rig.Options{Slack: true, More: fmt.Sprintf("[console]\nnovnc_dir = '%s'", noVNC)}), t}
	vnc, stopVNC := context.WithCancel(t.Context())
	defer stopVNC()
	r.PVE.SetVNC(r.startTigerVNC(vnc))
	tab, link := r.startChromium(), r.link(105)
	click := chromedp.Click[chromedp.CSS]
	visit := func(link, selector, text string) {
		t.Helper()
		tab.do(chromedp.Navigate(link))
		tab.until(says(selector, text))
	}

	visit(link, "h1", "Sign in")
	tab.do(chromedp.SendKeys(chromedp.CSS("#token"), rig.Token(rig.Oncall)+"\r"))
	tab.until(says("#open", "Open"))
	visit(link, "#open", "Open")
	if r.tickets() > 0 {
		t.Error("Proxmox was asked for a ticket before the click")
	}

	tab.do(click("#open"))
	tab.until(shows(720, 0xffffffff))
	r.check(os.WriteFile(filepath.Join(t.ArtifactDir(), "console.png"), tab.get(chromedp.CaptureScreenshot()), 0o600))
	if !tab.get(chromedp.Evaluate[bool](fitsNoVNC, chromedp.EvalAwaitPromise)) {
		t.Error("the content security policy is too strict for noVNC, or too lax")
	}

	tab.do(click("#close"))
	tab.until(says("#status", "done"))
	owner := r.signIn(rig.Oncall)
	rig.Eventually(t, "the session has ended", func() bool { _, page := owner.look(link); return strings.Contains(page, `id="ending"`) })
	visit(link, "#dead", "oncall has used it")
	if status, _ := owner.click(link); status != http.StatusGone || r.tickets() != 1 {
		t.Errorf("a second click got %d, after %d tickets", status, r.tickets())
	}
	r.wantTrail("console_click oncall", "console_open oncall", "console_close oncall The browser closed the connection.")

	visit(r.link(201), "#open", "Open")
	tab.do(click("#open"))
	tab.until(says("#state", "Connected"))
	stopVNC()
	tab.until(says("#ending", "Proxmox closed the connection."))

	r.PVE.SetVNC("") // the screen that the demo shows
	visit(r.link(104), "#open", "Open")
	tab.do(click("#open"))
	tab.until(shows(640, 0xff404040))

	_, trail := r.HTTP(rig.Oncall, http.MethodGet, "/api/audit", "")
	cards, err := r.Slack.WaitMessages(tab.ctx, 2)
	r.check(err)
	for place, text := range map[string]string{"log": r.Log(), "trail": trail, "chat": fmt.Sprint(cards)} {
		if strings.Contains(text, "PVEVNC") || strings.Contains(text, pvesim.VNCPassword) {
			t.Errorf("the ticket is in the %s", place)
		}
	}
}
