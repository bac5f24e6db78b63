// Package testkit is what tests and benchmarks share. No command may import it.
package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentd/lib/store"
)

// Patience is how long anything is waited for. It is only ever used up by a failing test.
const Patience = 30 * time.Second

// T is the part of testing.TB that the kit needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Root returns the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Bin returns the folder of the commands, after bringing them up to date.
var Bin = sync.OnceValue(func() string {
	err := store.WithLock(Root(), func() error {
		if output, err := exec.Command("make", "-s", "-C", Root(), "build").CombinedOutput(); err != nil {
			return fmt.Errorf("make build: %w\n%s", err, output)
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	return filepath.Join(Root(), "bin")
})

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually reports whether a condition comes true in time.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Await fails the test unless a condition comes true in time.
func Await(t T, what string, condition func() bool) {
	t.Helper()
	if !Eventually(condition) {
		t.Fatalf("timed out waiting for %s", what)
	}
}

// Alive reports whether the process whose id is in a file still runs.
func Alive(pidFile string) (bool, error) {
	data, err := os.ReadFile(pidFile)
	if err != nil {
		return false, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	if err != nil {
		return false, err
	}
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output() // it fails if there is none
	return len(state) > 0 && !strings.Contains(string(state), "Z"), nil
}
