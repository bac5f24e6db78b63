package browser_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

const offline = `--host-resolver-rules="MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"`

func serveSite(t *testing.T) string {
	archive, err := txtar.ParseFile("testdata/site.txtar")
	testkit.Must(t, err)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	hosts := strings.NewReplacer("SELF", server.URL, "OTHER", strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
	for _, file := range archive.Files {
		mux.HandleFunc("/"+file.Name, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<!doctype html>", hosts.Replace(string(file.Data)))
		})
	}
	mux.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", r.URL.RawQuery))
		fmt.Fprint(w, "contents")
	})
	mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(150 * time.Millisecond)
		fmt.Fprint(w, "slow answer")
	})
	return server.URL
}

func newWorld(t *testing.T) *testkit.World {
	return testkit.NewWorld(t, "AGENT_BROWSER_FLAGS="+offline, "AGENT_BROWSER="+os.Getenv("CHROMIUM"))
}

// rig is a running agent-tool-browser, with a site to visit.
type rig struct {
	*testing.T
	world       *testkit.World
	site, blobs string
	cmd         *exec.Cmd
	stdin       io.WriteCloser
	events      *bufio.Scanner
	// page is the outline from the last open, and frames are those of the last call.
	page, last string
	frames     []event.Event
}

func newRig(t *testing.T, world *testkit.World, site string, env ...string) *rig {
	r := &rig{T: t, world: world, site: site, blobs: t.TempDir(), cmd: world.Command("agent-tool-browser")}
	r.cmd.Env = append(append([]string{"AGENT_BLOBS=" + r.blobs}, r.cmd.Env...), env...)
	r.cmd.Stderr = os.Stderr
	var err error
	r.stdin, err = r.cmd.StdinPipe()
	testkit.Must(t, err)
	stdout, err := r.cmd.StdoutPipe()
	testkit.Must(t, err)
	r.events = bufio.NewScanner(stdout)
	world.Start(r.cmd)
	return r
}

type args = map[string]any

func (r *rig) send(line args) { testkit.Must(r, json.NewEncoder(r.stdin).Encode(line)) }

func (r *rig) next() (e event.Event) {
	r.Helper()
	defer time.AfterFunc(testkit.Patience, func() { _ = r.cmd.Process.Kill() }).Stop()
	if !r.events.Scan() {
		r.Fatal("the tool ended, or fell silent")
	}
	testkit.Must(r, json.Unmarshal(r.events.Bytes(), &e))
	return e
}

func (r *rig) result() event.Event {
	r.Helper()
	for r.frames = nil; ; {
		e := r.next()
		if e.Type == event.ToolResult {
			r.last = e.Call
			return e
		}
		r.frames = append(r.frames, e)
	}
}

// film returns all the last call's frames, some of which follow its result. A screenshot waits for those.
func (r *rig) film() []event.Event {
	frames, call := r.frames, r.last
	r.do("screenshot", nil)
	return slices.DeleteFunc(append(frames, r.frames...), func(e event.Event) bool { return e.Call != call })
}

func (r *rig) lastFrame() event.Event {
	frames := r.film()
	return frames[len(frames)-1]
}

// expect checks that text holds each of want, and none of those that begin with "!".
func (r *rig) expect(text string, want ...string) string {
	r.Helper()
	for _, part := range want {
		if part, not := strings.CutPrefix(part, "!"); strings.Contains(text, part) == not {
			r.Fatalf("holding %q should be %v in:\n%.900s", part, !not, text)
		}
	}
	return text
}

func (r *rig) call(ok bool, tool string, with args, want []string) string {
	r.Helper()
	if with == nil {
		with = args{}
	}
	r.send(args{"tool": "browser_" + tool, "args": with})
	e := r.result()
	if *e.OK != ok {
		r.Fatalf("%s %v: ok should be %v: %s", tool, with, ok, e.Text)
	}
	return r.expect(e.Text, want...)
}

func (r *rig) do(tool string, with args, want ...string) string {
	r.Helper()
	return r.call(true, tool, with, want)
}

func (r *rig) fails(tool string, with args, want ...string) string {
	r.Helper()
	return r.call(false, tool, with, want)
}

func (r *rig) open(path string, want ...string) {
	r.Helper()
	r.page = r.do("navigate", args{"url": r.site + path}, want...)
}

// ref returns the ref on the first line of the page that holds text.
func (r *rig) ref(text string) string {
	r.Helper()
	match := regexp.MustCompile(`(?m)^ *(?:- .*` + regexp.QuoteMeta(text) + `.*\[ref=(e\d+)\]|- .*\[ref=(e\d+)\].*` + regexp.QuoteMeta(text) + ")").FindStringSubmatch(r.page)
	if match == nil {
		r.Fatalf("no ref for %q in:\n%.3000s", text, r.page)
	}
	return match[1] + match[2]
}

func (r *rig) click(text string, want ...string) string {
	r.Helper()
	return r.do("click", args{"ref": r.ref(text)}, want...)
}

func (r *rig) fill(label, text string, want ...string) string {
	r.Helper()
	return r.do("fill", args{"ref": r.ref(label), "text": text}, want...)
}

func (r *rig) end() {
	r.stdin.Close()
	_ = r.cmd.Wait() // 1 if any call was meant to fail
}

// filesHolding lists the files under folder that hold text.
func filesHolding(t *testing.T, folder, text string) (found []string) {
	testkit.Must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(folder + "/" + name); strings.Contains(string(data), text) {
			found = append(found, name)
		}
		return nil
	}))
	return found
}

// browsersOf counts the live processes that name the world's state directory, as every part of its Chromium does.
func browsersOf(world *testkit.World) int {
	listing, _ := exec.Command("ps", "-A", "-ww", "-o", "args").Output()
	return strings.Count(string(listing), "--user-data-dir="+string(world.State))
}
