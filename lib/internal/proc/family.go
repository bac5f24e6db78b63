// Package proc finds and ends everything that a command started, wherever it went.
package proc

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// MarkVariable tags a family's processes, and so follows those that leave its session.
// Marks nest: "a.b" also belongs to the family "a".
const MarkVariable = "AGENT_JOB"

// grace is how long processes get to clean up between SIGTERM and SIGKILL.
const grace = 500 * time.Millisecond

type process struct {
	pid, parent, session int
	// born tells a process from a later one with the same id.
	born   uint64
	zombie bool
}

// started holds the ids of children that exec.Cmd will reap. starting covers a child's first moments.
var (
	started  sync.Map
	starting sync.RWMutex
)

// adopted reports whether p is a child that this process did not start.
func adopted(p process) bool {
	if !adopting.Load() || p.parent != os.Getpid() {
		return false
	}
	starting.Lock()
	defer starting.Unlock()
	_, own := started.Load(p.pid)
	return !own
}

// Family is a process in a session of its own, and all its descendants.
type Family struct {
	Mark string

	mu     sync.Mutex
	leader int
	born   uint64
	since  moment
	known  map[int]uint64
	// claiming says that unmarked orphans, such as daemons that rewrote their environment, are ours.
	claiming bool
}

// NewFamily returns a family with a fresh mark.
func NewFamily() *Family {
	return &Family{Mark: os.Getenv(MarkVariable) + "." + rand.Text()[:8], known: map[int]uint64{}}
}

// Start runs cmd as the family's leader. The caller must call Wait.
func (f *Family) Start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setsid = true
	cmd.Env = append(cmd.Env, MarkVariable+"="+f.Mark)
	starting.RLock()
	defer starting.RUnlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	f.leader = cmd.Process.Pid
	started.Store(f.leader, true)
	if leader, ok := inspect(f.leader); ok {
		f.born = leader.born
	}
	return nil
}

// Begin notes that the leader, idle so far, is about to start things.
func (f *Family) Begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.since, f.claiming = now(), true
}

// Wait waits for the leader, and returns its status as a shell would report it.
func (f *Family) Wait(cmd *exec.Cmd) int {
	_ = cmd.Wait() // the status says all that the error does
	started.Delete(f.leader)
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

// Alive reports whether any of the family still runs. Call it only after the leader has ended.
func (f *Family) Alive() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pid, born := range f.known {
		if p, ok := inspect(pid); ok && p.born == born && !p.zombie {
			return true
		}
	}
	// A process that forks and exits during one scan has a child in the next.
	alive := len(f.members(f.since)) > 0
	alive = alive || len(f.members(f.since)) > 0
	f.claiming = false
	return alive
}

// Kill ends the whole family, politely at first.
func (f *Family) Kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	asked := map[int]bool{}
	for start := time.Now(); time.Since(start) < 4*grace; time.Sleep(5 * time.Millisecond) {
		members := f.members(moment{})
		if len(members) == 0 {
			return
		}
		for _, pid := range members {
			if time.Since(start) > grace {
				_ = syscall.Kill(pid, syscall.SIGKILL) // the next scan shows what worked
			} else if !asked[pid] {
				asked[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
				_ = syscall.Kill(pid, syscall.SIGCONT)
			}
		}
	}
}

// members returns the living family among the processes that may have been born since a moment.
func (f *Family) members(since moment) []int {
	var members []process
	children := map[int][]process{}
	for _, p := range list(since) {
		switch {
		case p.zombie || p.born < f.born:
		case f.owns(p):
			members = append(members, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	clear(f.known)
	var pids []int
	for i := 0; i < len(members); i++ {
		p := members[i]
		f.known[p.pid], pids = p.born, append(pids, p.pid)
		members = append(members, children[p.pid]...)
	}
	return pids
}

func (f *Family) owns(p process) bool {
	if born, ok := f.known[p.pid]; p.session == f.leader || (ok && born == p.born) {
		return true
	}
	if mark := markOf(p.pid); mark != "" {
		return mark == f.Mark || strings.HasPrefix(mark, f.Mark+".")
	}
	return f.claiming && p.born >= f.since.ticks && adopted(p)
}
