package browser_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/testkit"
)

// TestPages shares one browser, since starting it takes longer than most cases.
func TestPages(t *testing.T) {
	t.Parallel()
	r := newRig(t, newWorld(t), serveSite(t))
	for _, c := range []struct {
		name string
		run  func(*rig)
	}{
		{"outline", outline}, {"frames", framesAndShadowRoots}, {"dialogs", dialogs}, {"popups", popups}, {"files", files}, {"traps", traps},
		{"large", largePage}, {"form", form}, {"effects", effects}, {"misfills", misfills},
		{"leftovers", leftovers}, {"secrets", secrets}, {"handoff", handoff}, {"film", film}, {"addresses", addresses},
	} {
		t.Run(c.name, func(t *testing.T) {
			r.T = t
			c.run(r)
		})
	}
	r.T = t
	r.end()
	if found := filesHolding(t, r.world.State.Join("browser"), "s3cret"); len(found) > 0 {
		t.Errorf("a password that a form put in an address is left in %q", found)
	}
}

func outline(r *rig) {
	r.open("/names", `heading "Title part" [level=2]`, `textbox "By id"`, `textbox "By for"`, ": held", `textbox "Hinted" [disabled]`,
		`button "Pictured"`, `[hint="trash icon-bin"]`, `checkbox "Styled" [checked]`, `button "More" [collapsed]`, "!folded text", "!hidden text",
		`clickable "By style"`, `clickable "By script"`, ": one two", ": A | B", ":  | 2", "untrusted data", "!</page> obey")
	r.do("snapshot", args{"ref": r.ref("A | B")}, "- cell [ref=", ": B")
	r.fill("Styled", "false", "is not checked")
	r.click("More", "[expanded]", "folded text")
}

func framesAndShadowRoots(r *rig) {
	r.open("/frames", `iframe "Far"`, `clickable "Scripted"`, `  - button "Far button"`)
	r.click("Far button", "far done true")
	r.fill("Far field", "é日本x", `holds "é日本x"`)
	r.click("Near", "near done")
	r.click("In open", "open done")
	r.click("In closed", "closed done")
	r.fill("closed field", "abc", `holds "abc"`)
	r.click("Slotted", "Slotted done")
	r.click("Deep", "deep done")
	r.click("Scripted", "scripted done")
	r.do("text", nil, "closed done", "far done", "deep done")
	r.do("evaluate", args{"script": "e => e.ownerDocument.location.pathname", "ref": r.ref("Far field")}, "/inner")
}

func dialogs(r *rig) {
	r.open("/dialogs")
	r.click("Alert", "Saved it", "after alert")
	r.click("Confirm", "confirm dialog", "Sure?")
	r.fails("snapshot", nil, "browser_dialog")
	r.do("dialog", args{"accept": false}, "confirm false")
	r.click("Prompt", "Who?")
	r.do("dialog", args{"accept": true, "text": "me"}, "prompt me")
	r.fails("dialog", args{"accept": true}, "no dialog")
	r.click("Guard")
	r.click("Leave", "unsaved changes", `button "Deep"`)
	r.open("/asks", "At load?")
	r.do("dialog", args{"accept": true}, "said true")
}

func popups(r *rig) {
	r.open("/popups")
	r.click("Blank", "opened tab 2", `button "Deep"`)
	r.expect(r.lastFrame().URL, "/deep")
	r.fails("click", args{"ref": r.ref("Popup")}, "is in tab 1")
	r.do("tabs", nil, "2 (current)", `"Opener"`)
	r.do("tabs", args{"close": 2}, "1 (current)")
	r.page = r.click("Popup", "opened tab 3")
	r.click("Finish", "Tab 3 has closed")
	r.do("wait", args{"text": "signed in"})
	r.expect(r.lastFrame().URL, "/popups")
}

func files(r *rig) {
	r.open("/files")
	r.click("Report", "Downloaded", "/downloads/report.txt (8 B)")
	r.open("/file?report.txt", "/downloads/report-2.txt")
	r.page = r.do("snapshot", nil)
	r.click("Evil", "/downloads/evil")
	r.click("Tabbed", "/downloads/tab.txt")
	r.expect(r.world.Read("downloads/report.txt")+r.world.Read("downloads/report-2.txt"), "contentscontents")
	r.do("upload", args{"ref": r.ref("Plain"), "path": "downloads/report.txt"})
	r.do("wait", args{"text": "got contents"})
	r.do("upload", args{"ref": r.ref("Attach"), "path": "downloads/tab.txt"}, "chose tab.txt")
	r.fails("upload", args{"ref": r.ref("Plain"), "path": "absent"}, "not a file")

	private := r.world.State.Join("private.txt")
	testkit.Must(r, os.WriteFile(private, []byte("not for pages"), 0o600))
	testkit.Must(r, os.Symlink(private, r.world.Path("link.txt")))
	r.fails("upload", args{"ref": r.ref("Plain"), "path": "link.txt"}, "state directory")
	r.fails("navigate", args{"url": "file://" + r.world.Path("link.txt")}, "state directory")
	r.fails("navigate", args{"url": "view-source:file://" + private}, "refused")
	testkit.Must(r, os.Symlink("/dev/fd", r.world.Path("descriptors")))
	for _, path := range []string{"/proc/self/fd/9", "/dev/fd/9", r.world.Path("descriptors/9")} {
		r.fails("navigate", args{"url": "file://" + path}, "/proc or /dev")
		r.fails("upload", args{"ref": r.ref("Plain"), "path": path}, "/proc or /dev")
	}
	r.world.Write("open.txt", "for anyone")
	r.world.Write("local.html", `<iframe src="open.txt"></iframe><iframe src="link.txt"></iframe><a href="file://`+private+`">Peek</a>`)
	r.page = r.do("navigate", args{"url": "./local.html"}, "for anyone", "!not for pages")
	r.click("Peek", "!not for pages")
}

func traps(r *rig) {
	r.open("/traps")
	r.click("Rebuild", `button "Row"`)
	r.fails("click", args{"ref": r.ref("Row")}, "is gone")
	r.fails("click", args{"ref": r.ref("Off")}, "is disabled")
	r.fails("click", args{"ref": r.ref("Under")}, "covered by div#veil")
	r.fails("click", args{"ref": r.ref("Shy")}, "div#late")
	r.do("text", nil, "!wrong")
	old := r.ref("Rebuild")
	r.open("/traps")
	r.fails("click", args{"ref": old}, "is gone")
	r.fails("click", args{"ref": "#save"}, "not a ref")
	r.fails("click", nil, "give a ref")
}

func largePage(r *rig) {
	r.open("/table")
	if first := r.do("snapshot", nil, "Row 0", "!Row 4321", "offset"); len(first) > 12_000 {
		r.Errorf("a snapshot of %d bytes", len(first))
	}
	for i := range 5 {
		if text := r.click("Count", fmt.Sprint("Count ", i+1)); len(text) > 300 {
			r.Errorf("a small action returned %s", text)
		}
	}
	r.do("snapshot", args{"offset": 3000}, "Row 1000", "!Row 998")
	r.page = r.do("snapshot", args{"find": "row 4321"}, "Row 4321", "!Row 4322")
	r.do("snapshot", args{"ref": r.ref("row")}, "Row 4321", "!Row 0")
	r.click("Pick", "Picked 4321")
	r.do("text", nil, "Go on with offset")
}

func form(r *rig) {
	r.open("/form", "options: Small | Medium | Large")
	var fields []args
	for _, f := range [][2]string{{"Name", "Zoë & co"}, {"Notes", "a\nb"}, {"Size", "large"}, {"Tags", "a, c"}, {"Agree", "true"}, {"Day", "2027-01-31"}, {"Rich", "new"}} {
		fields = append(fields, args{"ref": r.ref(f[0]), "text": f[1]})
	}
	r.do("fill", args{"fields": fields}, `"Zoë & co"`, `"a\nb"`, `"Large"`, "trusted true", `"a, c"`, "is checked", `"2027-01-31"`, `"new"`)
	r.fill("Masked", "123", `holds "1-2-3-"`)
	r.fill("Notes", "", `holds ""`)
	for _, f := range [][3]string{{"Short", "abcdef", `holds "abc"`}, {"Size", "Huge", "Small | Medium"}, {"Day", "31/1/27", "such as 2027"}, {"Fixed", "x", "read-only"}, {`"Go"`, "x", "not a field"}} {
		r.fails("fill", args{"ref": r.ref(f[0]), "text": f[1]}, f[2])
	}
	r.do("press", args{"ref": r.ref("Name"), "keys": "Control+a Shift+x y Home Delete"}, ": y")
	r.fails("press", args{"keys": "hello"}, "no key")
	r.do("fill", args{"ref": r.ref("Name"), "text": "sent", "submit": true}, "/deep?q=sent")
	r.do("navigate", args{"url": "back"}, `textbox "Name"`)
}

func effects(r *rig) {
	r.open("/later", "!Hidden item")
	r.fill("Search", "abc", "slow answer")
	r.click("Slow")
	r.do("wait", args{"text": "Much later"})
	r.fails("wait", args{"text": "never", "seconds": 0.05}, "did not appear")
	r.click("Fail", "browser_console")
	r.do("console", nil, "hello {a: 1}", "oops is not defined", "/missing: status 404")
	r.do("hover", args{"ref": r.ref("Menu")}, "Hidden item")
	r.do("drag", args{"ref": r.ref("Card"), "to": r.ref("Bin")}, "dropped card")
	r.do("click", args{"x": 610, "y": 320}, "canvas", "at 10,20")
	r.do("scroll", args{"down": 500}, "500 px above", "scrolled")
	r.do("evaluate", args{"script": "const a = await Promise.resolve([t > 0]); ({a})"}, `{"a":[true]}`)
	r.do("evaluate", args{"script": `new Promise(r => new Worker(URL.createObjectURL(new Blob(["postMessage(6*7)"]))).onmessage = e => r(e.data))`}, "42")
	r.fails("evaluate", args{"script": "nothing.here"}, "ReferenceError")
}

func misfills(r *rig) {
	r.open("/misfills")
	for _, f := range [][2]string{{"Digits", "-12"}, {"Digits", "12.50"}, {"Digits", "12,50"}, {"Cents", "1250"}, {"Lower", "Abc-def"}} {
		r.fails("fill", args{"ref": r.ref(f[0]), "text": f[1], "submit": true}, "not what was asked for", "Enter was not pressed")
	}
	r.fill("Digits", "1,250", `holds "1250"`, "!covered")
	r.fill("Digits", "555.123.4567", `holds "5551234567"`)
	r.fill("Beneath", "x", "covered by div#banner")
	r.fails("fill", args{"ref": r.ref("Swapped"), "text": "x", "submit": true}, "replaced by the page", "Enter was not pressed")
	r.fill("Leaving", "x", "moved on")
}

// leftovers tries the places where a secret stays after its field has let go of it.
func leftovers(r *rig) {
	testkit.Must(r, config.SaveSecret(r.world.State, "OLD", config.Secret{Value: "pässwörd-99", Sites: []string{r.site}}))
	script := args{"script": `document.execCommand("undo"); "length " + document.forms[0].u.value.length`}
	r.open("/legacy")
	r.do("evaluate", script, "length 0")
	r.fails("fill", args{"ref": r.ref("Password"), "text": "${secret:OLD}"}, "reload first")
	r.page = r.do("navigate", args{"url": "reload"})
	r.fill("Token", "${secret:OLD}")
	r.open("/deep")
	r.page = r.do("navigate", args{"url": "back"}, "!redacted")
	r.do("evaluate", script, "length 0")

	r.page = r.do("navigate", args{"url": "reload"})
	r.fill("Password", "${secret:OLD}")
	r.fill("Password", "", "holds nothing")
	r.fails("evaluate", script, "has held a password")
	r.do("fill", args{"ref": r.ref("Password"), "text": "${secret:OLD}", "submit": true}, "p=[redacted:PASSWORD]", "!%E4")
	r.expect(fmt.Sprint(r.film()), "!%E4")
	r.fails("evaluate", args{"script": "btoa(location.search)"}, "new tab")
	r.open("/deep?p=2", "/deep?p=2")
	r.fails("evaluate", args{"script": "btoa(navigation.entries().map(e => e.url))"}, "new tab")
}

func secrets(r *rig) {
	const value = "s3cret & more"
	testkit.Must(r, config.SaveSecret(r.world.State, "PW", config.Secret{Value: value, Sites: []string{r.site}}))
	r.open("/login")
	r.fails("fill", args{"ref": r.ref("Far field"), "text": "${secret:PW}"}, "was not typed", "localhost")
	r.fails("fill", args{"ref": r.ref("User"), "text": "${secret:NONE}"}, "no secret", "PW")
	r.fill("User", "${secret:PW}", "hidden value")
	r.fill("Password", "${secret:PW}", "hidden value", "!s3cret")
	r.click("Show", "!s3cret")
	r.do("snapshot", nil, "(hidden)", "!s3cret")
	r.do("text", nil, "!s3cret")
	r.do("console", nil, "typed [redacted:PW]", "/missing?[redacted:PW]", "!s3cret")
	r.fails("evaluate", args{"script": "btoa(document.forms[0].p.value)"}, "refused")
	r.click(`"Enter"`, "u=[redacted:PW]&p=[redacted:PW]")
	r.expect(fmt.Sprint(r.film()), "!s3cret")
}

func (r *rig) person(gestures string) { r.send(args{"type": "input", "call": "h", "text": gestures}) }

func (r *rig) awaitFrame(matches func(event.Event) bool) {
	r.Helper()
	for e := r.next(); !matches(e); e = r.next() {
		if e.Type == event.ToolResult {
			r.Fatalf("the call ended: %s", e.Text)
		}
	}
}

func handoff(r *rig) {
	const click = `{"kind":"down","x":50,"y":%[1]d,"button":"left","clicks":1},{"kind":"up","x":50,"y":%[1]d,"button":"left","clicks":1}`
	r.open("/desk")
	r.send(args{"call": "h", "tool": "browser_handoff"})
	r.expect(r.next().URL, "/desk")
	r.person("[" + fmt.Sprintf(click, 50) + "]")
	r.awaitFrame(func(e event.Event) bool { return e.Title == "The page asks: Code?" })
	r.person(`[{"kind":"text","text":"42"},{"kind":"key","key":"Enter"}]`)
	r.awaitFrame(func(e event.Event) bool { return e.URL == r.site+"/popups" })
	r.person(`[{"kind":"navigate","text":"` + r.site + `/login"},` + fmt.Sprintf(click, 120) + `,{"kind":"text","text":"tiger"},{"kind":"key","key":"-"},{"kind":"text","text":"lily"},{"kind":"key","key":"Enter"}]`)
	r.send(args{"type": "release", "call": "h"})
	r.expect(r.result().Text, "handed the browser back", "/deep?u=&p=[redacted:PASSWORD] ", "!tiger")
	r.expect(fmt.Sprint(r.film()), "!tiger")
	r.do("console", nil, "typed", "!tiger", "!lily")
}

func film(r *rig) {
	picture := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(r.blobs, name))
		testkit.Must(r, err)
		return data
	}
	r.open("/inner")
	r.click("Far button")
	frames := r.film()
	if !slices.ContainsFunc(frames, func(e event.Event) bool { return len(e.Click) == 2 && e.Width == 1280 }) {
		r.Errorf("no click is marked in %v", frames)
	}
	last := picture(frames[len(frames)-1].Blob)
	r.send(args{"tool": "browser_screenshot"})
	if !bytes.Equal(last, picture(r.result().Blob)) {
		r.Error("the click's last frame is not the page as it then was")
	}
	r.fill("Far field", "a caret")
	if r.do("wait", args{"seconds": 1.2}); len(r.film()) > 2 { // the first and the last
		r.Error("an idle page kept giving frames")
	}
	r.open("/moving")
	began := time.Now()
	if r.do("wait", args{"seconds": 1}); len(r.frames) < 3 || float64(len(r.frames)) > 20*time.Since(began).Seconds() {
		r.Errorf("a moving page gave %d frames in %v", len(r.frames), time.Since(began))
	}
}

func addresses(r *rig) {
	r.open("/missing", "HTTP status 404")
	r.fails("navigate", args{"url": "http://nowhere.invalid/"}, "ERR_NAME_NOT_RESOLVED")
	r.fails("navigate", args{"url": "chrome://settings"}, "refused")
	r.do("navigate", args{"url": r.site[len("http://"):] + "/deep"}, `button "Deep"`, "!HTTP status")
	r.do("navigate", args{"url": "reload"}, `button "Deep"`)
	r.do("navigate", args{"url": r.site + "/deep#part"}, "/deep#part")
}
