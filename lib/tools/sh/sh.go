// Package sh is the shell tools: each command gets a fresh bash on a real terminal.
//
// A fresh shell means that no command can wedge the next, and that nothing is ever typed into a busy
// terminal. The directory and the exports are handed from each to the next.
package sh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/lib/event"
	"agentd/lib/internal/proc"
	"agentd/lib/tool"
)

const (
	commandWait = 30 * time.Second
	jobWait     = 5 * time.Second
	maxWait     = 24 * time.Hour
	maxLiveJobs = 64
	// keptJobs is how many ended jobs can still be read.
	keptJobs = 16
)

type bashArgs struct {
	Command string  `json:"command"`
	WaitS   float64 `json:"wait_s,omitzero" jsonschema:"seconds to wait before it becomes a job (30)"`
}

type jobArgs struct {
	ID     string  `json:"id"`
	Input  string  `json:"input,omitzero" jsonschema:"keys to type; \\n is Enter, \\u0003 Ctrl-C, \\u001b Esc"`
	Kill   bool    `json:"kill,omitzero"`
	WaitS  float64 `json:"wait_s,omitzero" jsonschema:"seconds to wait for it to end or prompt (5)"`
	Offset int64   `json:"offset,omitzero" jsonschema:"read earlier output from this byte"`
}

// shells is the state of the group.
type shells struct {
	// place and spare belong to whichever call is running.
	place place
	spare spare

	mu   sync.Mutex
	jobs []*job
}

// AdoptOrphans lets the tools follow daemons too. It changes the whole process, so it is for a
// program that does nothing else.
func AdoptOrphans() { proc.AdoptOrphans() }

// New returns the group.
func New() *tool.Group {
	s := new(shells)
	s.place.cwd, _ = os.Getwd() // a missing directory is reported by the first command
	group := &tool.Group{
		Name:    "sh",
		Summary: "run commands in a real terminal",
		Tools: []tool.Tool{
			tool.New("bash", "Run a bash command in a terminal. The directory and exported variables carry over. "+
				"One that waits for input or outlasts wait_s goes on as a job. End a server's command with &.",
				tool.Traits{Roles: map[string]tool.Role{"command": tool.Script}}, s.runCommand),
			tool.New("job", "Read a job's new output or screen, type into it, or kill it.",
				tool.Traits{Roles: map[string]tool.Role{"input": tool.Keys}}, s.visitJob),
		},
		OnControl: s.control,
		Close:     s.close,
	}
	var err error
	if s.spare.bash, err = exec.LookPath("bash"); err != nil {
		group.Unusable = errors.New("bash is not on PATH; install it")
	}
	return group
}

// waitOf tells a wait_s of 0 from none.
func waitOf(call *tool.Call, fallback time.Duration) time.Duration {
	if seconds := event.Field[*float64](call.Args, "wait_s"); seconds != nil {
		return time.Duration(min(max(*seconds, 0), maxWait.Seconds()) * float64(time.Second))
	}
	return fallback
}

func (s *shells) runCommand(ctx context.Context, call *tool.Call, args bashArgs) (tool.Result, error) {
	if strings.ContainsRune(args.Command, 0) {
		return tool.Result{}, errors.New(`a command cannot hold a NUL byte; write printf '\0' instead`)
	}
	if live := len(s.selectJobs(func(j *job) bool { return !closed(j.ended) })); live >= maxLiveJobs {
		return tool.Result{}, fmt.Errorf("%d jobs are running, which is the limit; kill one first", live)
	}
	s.place.cwd = cmp.Or(call.Cwd, s.place.cwd)
	if gone := s.place.cwd; !isFolder(gone) {
		// Not run: a command meant for one directory can do harm in another.
		for !isFolder(s.place.cwd) && s.place.cwd != "/" {
			s.place.cwd = filepath.Dir(s.place.cwd)
		}
		text := fmt.Sprintf("not run: the directory %s no longer exists. The shell is now in %s", gone, s.place.cwd)
		return tool.Result{Failed: true, Text: text, Cwd: s.place.cwd}, nil
	}
	shell, err := s.spare.take(s.place)
	if err != nil {
		return tool.Result{}, err
	}
	j, err := startJob(call, shell, args.Command)
	if err != nil {
		return tool.Result{}, fmt.Errorf("cannot start the command: %w", err)
	}
	s.add(j)
	s.spare.prepare(s.place)
	result, data := s.conclude(j, j.await(ctx, j.returned, waitOf(call, commandWait)))
	if result.Running = data.Job != ""; result.Running {
		result.Then = func() { j.mark(&j.announced) }
	}
	result.Text = cmp.Or(result.Text, "[no output]")
	return result, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *shells) visitJob(ctx context.Context, call *tool.Call, args jobArgs) (tool.Result, error) {
	j := s.find(args.ID)
	if j == nil {
		return tool.Result{}, fmt.Errorf("there is no job %q: it ended long ago, or the shell has been restarted since", args.ID)
	}
	// Some models fill in every field, so an offset of 0 beside a wait is not a wish to read from the start.
	if event.Field[*int64](call.Args, "offset") != nil && args.Input == "" && !args.Kill && (args.Offset != 0 || args.WaitS == 0) {
		return j.page(args.Offset)
	}
	done, wait := j.returned, jobWait
	if closed(j.returned) {
		done, wait = j.ended, 0
	}
	if args.Kill {
		j.kill()
		result, _ := j.report(false)
		result.Failed, result.Text = !closed(j.ended), cmp.Or(result.Text, "[it had already ended]")
		return result, nil
	}
	if args.Input != "" {
		if closed(j.shell.exited) {
			return tool.Result{}, fmt.Errorf("nothing was typed: the command of job %s has ended", args.ID)
		}
		if err := j.shell.terminal.press(args.Input); err != nil {
			return tool.Result{}, err
		}
	}
	result, _ := s.conclude(j, j.await(ctx, done, waitOf(call, wait)))
	result.Text = cmp.Or(result.Text, "[exit 0]")
	return result, nil
}

// conclude reports on a job, and moves to where its command ended unless a later one has run since.
func (s *shells) conclude(j *job, wantsInput bool) (tool.Result, resultData) {
	result, data := j.report(wantsInput)
	if data.Exit != nil && !j.hasFinal && !j.killed.Load() {
		result.Text = joinLines(result.Text, "[any cd or export in it is lost, since it used exec or its own EXIT trap, or was killed]")
	}
	if data.Exit == nil || j.final == (place{}) || j.killed.Load() || j != s.jobs[len(s.jobs)-1] {
		return result, data
	}
	if j.final.cwd != s.place.cwd {
		result.Cwd, result.Text = j.final.cwd, joinLines(result.Text, "[directory is now "+j.final.cwd+"]")
	}
	s.place, j.final = j.final, place{}
	s.spare.prepare(s.place)
	return result, data
}

func (s *shells) add(j *job) {
	ended := s.selectJobs(func(j *job) bool { return closed(j.ended) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs = append(s.jobs, j); len(ended) > keptJobs {
		oldest := ended[0]
		s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j == oldest })
		oldest.spool.close()
	}
}

func (s *shells) selectJobs(keep func(*job) bool) []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return !keep(j) })
}

func (s *shells) find(id string) *job {
	if found := s.selectJobs(func(j *job) bool { return j.call.Call == id }); len(found) > 0 {
		return found[len(found)-1]
	}
	return nil
}

func (s *shells) control(request tool.Request) {
	switch j := s.find(request.Call); {
	case j == nil:
	case request.Type == tool.Cancel:
		go j.kill()
	case !closed(j.shell.exited):
		_ = j.shell.terminal.press(request.Text) // the person sees that nothing appears
	}
}

func (s *shells) close() {
	s.spare.drop()
	var killing sync.WaitGroup
	for _, j := range s.selectJobs(func(*job) bool { return true }) {
		killing.Go(j.kill)
	}
	killing.Wait()
}
