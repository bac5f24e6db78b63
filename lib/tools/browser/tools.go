// Package browser is the group of tools that drive Chromium. agent-tool-browser(1) describes them.
//
// Go follows the browser's events and sends it input. What needs the page itself, such as the
// outline and hit tests, is in script/ and runs in a world of its own in every frame.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agentd/lib/config"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// driver is the state of the group, which outlasts any one browser. Calls run one at a time.
type driver struct {
	state   store.Dir
	browser *browser
	vault   *vault
	refs    *refs
}

// New returns the group. It starts a browser at the first call.
func New(state store.Dir) *tool.Group {
	d := &driver{state: state, vault: newVault(), refs: &refs{}}
	desk := newDesk()
	looks, changes := tool.Traits{ReadOnly: true}, tool.Traits{}
	return &tool.Group{
		Name: "browser", Summary: "drive a real web browser, which the user can watch and take over",
		Unusable: unusable(state), OnControl: desk.receive, Close: d.close,
		Tools: []tool.Tool{
			define(d, "navigate", "Open a URL and outline the page. A file is downloaded.", changes, steers, (*browser).navigate),
			define(d, "snapshot", "Outline the page, with refs to act on. Actions report what changed, so this is seldom needed after one.", looks, reads, (*browser).snapshot),
			define(d, "text", "Read the text of the page or of one element.", looks, reads, (*browser).readText),
			define(d, "click", "Click an element, or x and y of the screenshot.", changes, acts, (*browser).click),
			define(d, "fill", "Set a text field, a select (the option's label), a checkbox (true or false) or a date (2027-01-31). "+
				"${secret:NAME} in text types a saved secret.", changes, acts, (*browser).fill),
			define(d, "press", "Press keys.", changes, acts, (*browser).press),
			define(d, "hover", "Move the pointer to an element or point.", looks, acts, (*browser).hover),
			define(d, "drag", "Drag from one element or point to another.", changes, acts, (*browser).drag),
			define(d, "scroll", "Scroll the page, or the box around ref, to load or see more. Other actions scroll by themselves.", looks, acts, (*browser).scroll),
			define(d, "wait", "Wait for text to appear.", looks, acts, (*browser).wait),
			define(d, "tabs", "List the tabs, or select or close one by number.", changes, steers, (*browser).manageTabs),
			define(d, "upload", "Give the page a file.", tool.Traits{Roles: map[string]tool.Role{"path": tool.Path}}, acts, (*browser).upload),
			define(d, "dialog", "Answer a confirm or prompt dialog.", changes, steers, (*browser).answerDialog),
			define(d, "evaluate", "Run JavaScript in the page.", changes, acts, (*browser).evaluate),
			define(d, "console", "Read new console messages and failed requests.", looks, reads, (*browser).readConsole),
			define(d, "screenshot", "See the visible part of the page.", looks, reads, (*browser).screenshot),
			define(d, "handoff", "Ask the user to take the browser, as for a login, second factor or captcha, and wait until they hand it back.",
				tool.Traits{ReadOnly: true, Handoff: true}, steers,
				func(b *browser, ctx context.Context, a *action, args handoffArgs) (tool.Result, error) {
					return b.handoff(ctx, a, desk, args)
				}),
		},
	}
}

func unusable(state store.Dir) error {
	cfg, err := config.Source{Dir: state}.Read()
	if err == nil && cfg.Get(config.BrowserAttach) == "" {
		_, err = findProgram(cfg)
	}
	return err
}

func define[Args any](d *driver, name, description string, traits tool.Traits, how manner,
	run func(*browser, context.Context, *action, Args) (tool.Result, error),
) tool.Tool {
	return tool.New("browser_"+name, description, traits, func(ctx context.Context, call *tool.Call, args Args) (tool.Result, error) {
		return d.carryOut(ctx, call, how, func(ctx context.Context, a *action) (tool.Result, error) { return run(d.browser, ctx, a, args) })
	})
}

func (d *driver) carryOut(ctx context.Context, call *tool.Call, how manner, do step) (tool.Result, error) {
	cfg, err := config.Source{Dir: d.state}.Read()
	if err != nil {
		return tool.Result{}, err
	}
	d.vault.load(cfg)
	var preface string
	if d.browser != nil && d.browser.wire.alive.Err() != nil {
		d.close()
		preface = "The browser had ended, so this is a new one."
	}
	if d.browser == nil {
		if d.browser, err = start(ctx, cfg, d.vault, d.refs, headlessFlags...); err != nil {
			return tool.Result{}, err
		}
		d.refs.resume()
	}
	result, err := d.browser.perform(ctx, &action{Call: call, cfg: cfg}, how, do)
	if err != nil {
		result = tool.Result{Failed: true, Text: err.Error()}
	}
	result.Text = d.vault.redact(paragraphs(preface, result.Text))
	d.refs.reserve()
	return result, nil
}

func (d *driver) close() {
	if d.browser != nil {
		d.browser.close()
		d.browser = nil
	}
}

// The session's folder notes a number above every ref given out, so that a ref which the model has
// from before a restart cannot come to mean something else.
func refsFile() string {
	if folder := os.Getenv(tool.SessionVariable); folder != "" {
		return filepath.Join(folder, "browser.refs")
	}
	return os.DevNull
}

func (r *refs) resume() {
	noted, _ := os.ReadFile(refsFile()) // there is none at first
	reserved, _ := strconv.Atoi(strings.TrimSpace(string(noted)))
	r.next, r.spans = max(r.next, reserved, 1), nil
}

func (r *refs) reserve() {
	if r.next > r.reserved {
		r.reserved = r.next + 1000
		_ = os.WriteFile(refsFile(), []byte(strconv.Itoa(r.reserved)+"\n"), store.FileMode) // the log reports a full disk
	}
}
