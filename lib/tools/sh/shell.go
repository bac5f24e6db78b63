package sh

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"agentd/lib/internal/proc"
	"agentd/lib/tool"
)

// boot is what every shell runs. It starts before its command is known, which hides bash's start-up.
//
// The command runs in a subshell with a process group of its own (set -m), so that the hang-up at
// the shell's exit misses what it left in the background. Descriptor 4 is a scratch file that holds
// the exports and then the command, and takes the new directory and exports afterwards. A line on
// descriptor 3 says that the command is there. Nothing is typed, so nothing can be mangled.
// It is sent as one line, so that line numbers in error messages are the command's own.
const boot = `set -m; (
	set +m;
	IFS= read -r -d '' -u 4 __agent_text; eval "$__agent_text" 2>/dev/null;
	export PWD=$1 AGENT_JOB=$2; set --;
	__agent_save() {
		set +aeuvx;
		[[ $__agent_saved ]] || { export -n AGENT_JOB; printf '%s\0' "$PWD"; export -p; declare -fx; printf '\0'; } >&254;
		__agent_saved=1; return "$1";
	};
	read -r -u 3 __agent_text || exit;
	IFS= read -r -d '' -u 4 __agent_text;
	exec 3<&- 254>&4 4<&-;
	trap '{ __agent_save 0; } 2>/dev/null' EXIT;
	eval "$__agent_text";
	{ __agent_save $?; } 2>/dev/null
)`

// place is what carries over from one command to the next.
type place struct {
	cwd string
	// exports is bash's own listing of them, or empty before the first command.
	exports string
}

// shell is one bash on its own terminal, good for one command.
type shell struct {
	// folder identifies the directory in which it started.
	folder   os.FileInfo
	family   *proc.Family
	terminal *terminal
	scratch  *os.File
	written  int64
	ready    *os.File
	// exited is closed once status is set.
	exited chan struct{}
	status int
}

func startShell(bash string, at place) (_ *shell, err error) {
	s := &shell{family: proc.NewFamily(), exited: make(chan struct{})}
	defer func() {
		if err != nil {
			s.release()
			err = fmt.Errorf("cannot start a shell: %w", err)
		}
	}()
	if s.folder, err = os.Stat(at.cwd); err != nil {
		return nil, err
	}
	if s.scratch, err = namelessFile(); err != nil {
		return nil, err
	}
	if err = s.write(at.exports); err != nil {
		return nil, err
	}
	waitsOn, ready, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer waitsOn.Close()
	s.ready = ready
	terminal, device, err := openTerminal()
	if err != nil {
		return nil, err
	}
	defer device.Close()
	s.terminal = terminal
	cmd := &exec.Cmd{
		Path: bash, Args: []string{"bash", "--norc", "-c", strings.NewReplacer("\n", " ", "\t", "").Replace(boot), "bash", at.cwd, s.family.Mark},
		Dir: at.cwd, Stdin: device, Stdout: device, Stderr: device, ExtraFiles: []*os.File{waitsOn, s.scratch},
		SysProcAttr: &syscall.SysProcAttr{Setctty: true},
	}
	if at.exports == "" {
		cmd.Env = firstEnvironment()
	}
	if err = s.family.Start(cmd); err != nil {
		return nil, err
	}
	go func() {
		s.status = s.family.Wait(cmd)
		close(s.exited)
	}()
	return s, nil
}

// namelessFile returns a file that nobody else can open, and that no crash can leave behind.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "agent-sh-*")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// write leaves the file's offset alone, since bash shares it.
func (s *shell) write(record string) error {
	n, err := s.scratch.WriteAt([]byte(record+"\x00"), s.written)
	s.written += int64(n)
	return err
}

func (s *shell) run(command string) error {
	s.family.Begin()
	if err := s.write(command); err != nil {
		return err
	}
	_, err := s.ready.WriteString("\n")
	return errors.Join(err, s.ready.Close())
}

// finalPlace returns where the command ended, if it got as far as saying so.
func (s *shell) finalPlace() (place, bool) {
	saved, err := io.ReadAll(io.NewSectionReader(s.scratch, s.written, 16<<20))
	records := strings.Split(string(saved), "\x00")
	if err != nil || len(records) != 3 || !strings.HasPrefix(records[0], "/") {
		return place{}, false
	}
	// The newline tells a shell that exports nothing from the first one.
	return place{cwd: records[0], exports: records[1] + "\n"}, true
}

// release closes the shell's files, which ends it if it is still waiting for a command.
func (s *shell) release() {
	s.ready.Close()
	s.scratch.Close()
	if s.terminal != nil {
		s.terminal.master.Close()
	}
}

// firstEnvironment is ours, changed so that no pager or editor takes over the terminal unasked.
func firstEnvironment() []string {
	var environment []string
	for _, entry := range os.Environ() {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "GPG_TTY", "NOTIFY_SOCKET", tool.BlobsVariable, tool.UndoVariable, tool.SessionVariable:
		default:
			environment = append(environment, entry)
		}
	}
	if os.Getenv("LANG") == "" {
		environment = append(environment, "LANG=C.UTF-8")
	}
	return append(environment, "TERM=xterm-256color", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
		"SYSTEMD_PAGER=cat", "GH_PAGER=cat", "AWS_PAGER=", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true")
}
