// Package chromium gives tests and benchmarks a real browser.
package chromium

import (
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"agentd/lib/testkit"
)

// Browser is a headless Chromium.
type Browser struct {
	*rod.Browser
	t testkit.T
}

// Launch starts a browser that lasts as long as the test. Without Chromium the test fails.
func Launch(t testkit.T) *Browser {
	path, found := launcher.LookPath()
	if named, err := exec.LookPath(os.Getenv("CHROMIUM")); err == nil {
		path, found = named, true
	}
	if !found {
		t.Fatalf("these tests need Chromium or Chrome on PATH, or named by CHROMIUM")
	}
	profile, err := os.MkdirTemp("", "chromium-")
	testkit.Must(t, err)
	launch := launcher.New().Bin(path).Leakless(false).UserDataDir(profile).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
	address, err := launch.Launch()
	testkit.Must(t, err)
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	testkit.Must(t, browser.Connect())
	t.Cleanup(func() {
		browser.Close()
		launch.Cleanup()
	})
	return &Browser{browser, t}
}

// Page is a tab.
type Page struct {
	*rod.Page
	t testkit.T

	mu     sync.Mutex
	errors []string
}

// Open loads an address in a new window of this size.
func (b *Browser) Open(address string, width, height int) *Page {
	tab, err := b.Page(proto.TargetCreateTarget{NewWindow: true})
	testkit.Must(b.t, err)
	p := &Page{Page: tab, t: b.t}
	testkit.Must(b.t, tab.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
	testkit.Must(b.t, proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(tab))
	go tab.EachEvent(func(e *proto.RuntimeExceptionThrown) {
		p.noteError(e.ExceptionDetails.Exception.Description)
	}, func(e *proto.LogEntryAdded) {
		if e.Entry.Source == proto.LogLogEntrySourceSecurity {
			p.noteError(e.Entry.Text)
		}
	})()
	testkit.Must(b.t, tab.Navigate(address))
	testkit.Must(b.t, tab.WaitLoad())
	return p
}

func (p *Page) noteError(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.errors = append(p.errors, text)
}

// Errors returns the page's uncaught exceptions and breaches of its security policy.
func (p *Page) Errors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.errors
}

// Value returns a JavaScript expression's value as text, or "" while the page is changing.
func (p *Page) Value(expression string) string {
	result, err := p.Timeout(testkit.Patience).Eval("async () => String(await (" + expression + "))")
	if err != nil {
		return ""
	}
	return result.Value.Str()
}

// Await waits until a JavaScript expression is true.
func (p *Page) Await(expression string) {
	p.t.Helper()
	if !testkit.Eventually(func() bool { return p.Value("Boolean("+expression+")") == "true" }) {
		p.t.Fatalf("timed out waiting for %s; errors %q; the page says:\n%.3000s", expression, p.Errors(), p.Value("document.body.innerText"))
	}
}

// AwaitText waits until an element that matches a selector shows some text.
func (p *Page) AwaitText(selector, text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))", selector, text))
}

func (p *Page) element(selector string) *rod.Element {
	p.t.Helper()
	p.Await(fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q)?.checkVisibility()", selector))
	element, err := p.Timeout(testkit.Patience).Element(selector)
	testkit.Must(p.t, err)
	return element
}

// Click clicks an element with the mouse.
func (p *Page) Click(selector string) {
	p.t.Helper()
	testkit.Must(p.t, p.element(selector).Click(proto.InputMouseButtonLeft, 1))
}

// Fill replaces the text of a field.
func (p *Page) Fill(selector, text string) {
	p.t.Helper()
	field := p.element(selector)
	testkit.Must(p.t, field.SelectAllText())
	testkit.Must(p.t, field.Input(text))
}

// Submit fills a field and presses Enter.
func (p *Page) Submit(selector, text string) {
	p.t.Helper()
	p.Fill(selector, text)
	testkit.Must(p.t, p.Keyboard.Type('\r'))
}
