// Package script runs testscript files against the real commands.
//
// Beyond testscript's own, a script has these commands:
//
//	model FILE [KEY]     serve a scripted model; request N is saved as requests/N.json
//	session              set $ID, $DIR and $LOG to the newest session's, once there is one
//	await PATTERN FILE   wait until a file matches
//	exits N COMMAND...   run a command that must exit with this status
//	alive PIDFILE        check that a process runs; with !, wait until it does not
//	absent TEXT FOLDER   check that no file under a folder holds the text
package script

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

// Run runs every script in testdata.
func Run(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("PATH", testkit.Bin()+":"+env.Getenv("PATH"))
			env.Setenv("HOME", home)
			env.Setenv("LANG", "C.UTF-8")
			env.Setenv("ROOT", testkit.Root())
			env.Setenv("AGENT_STATE", filepath.Join(home, "state"))
			env.Values["t"] = env.T()
			return os.Mkdir(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": model, "session": session, "await": await, "exits": exits, "alive": alive, "absent": absent,
		},
	})
}

func model(ts *testscript.TestScript, _ bool, args []string) {
	m := testkit.NewModel(ts.Value("t").(testkit.T), strings.ReplaceAll(ts.ReadFile(args[0]), "$WORK", ts.Getenv("WORK")))
	if len(args) > 1 {
		m.Key = args[1]
	}
	folder := filepath.Join(ts.Getenv("WORK"), "requests")
	ts.Check(errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o755)))
	m.OnRequest = func(number int, body []byte) {
		_ = store.WriteFile(filepath.Join(folder, fmt.Sprint(number, ".json")), body, nil) // the script will miss it
	}
	for _, entry := range m.Env() {
		name, value, _ := strings.Cut(entry, "=")
		ts.Setenv(name, value)
	}
}

func session(ts *testscript.TestScript, _ bool, _ []string) {
	var found store.Session
	var err error
	testkit.Eventually(func() bool {
		found, err = status.Find(store.Dir(ts.Getenv("AGENT_STATE")), "last")
		return err == nil
	})
	ts.Check(err)
	ts.Setenv("ID", found.ID)
	ts.Setenv("DIR", found.Folder)
	ts.Setenv("LOG", found.Events)
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	var data []byte
	if !testkit.Eventually(func() bool {
		data, _ = os.ReadFile(ts.MkAbs(args[1]))
		return pattern.Match(data)
	}) {
		ts.Fatalf("timed out waiting for %#q in:\n%s", args[0], data[max(0, len(data)-4000):])
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		got = failed.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func alive(ts *testscript.TestScript, negated bool, args []string) {
	running := func() bool {
		running, err := testkit.Alive(ts.MkAbs(args[0]))
		ts.Check(err)
		return running
	}
	if negated && !testkit.Eventually(func() bool { return !running() }) {
		ts.Fatalf("the process in %s still runs", args[0])
	} else if !negated && !running() {
		ts.Fatalf("the process in %s has ended", args[0])
	}
}

func absent(ts *testscript.TestScript, _ bool, args []string) {
	_, err := os.Stat(ts.MkAbs(args[1]))
	ts.Check(err)
	if found := testkit.FilesHolding(ts.MkAbs(args[1]), args[0]); len(found) > 0 {
		ts.Fatalf("%q is in %v", args[0], found)
	}
}
