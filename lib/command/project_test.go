package command_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentd/lib/config"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

// run runs a program at the top of the tree. It must succeed.
func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = testkit.Root()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testkit.Root(), path))
	testkit.Must(t, err)
	return string(data)
}

func TestEveryCommandHasItsHelpManualAndCompletions(t *testing.T) {
	folders, err := os.ReadDir(filepath.Join(testkit.Root(), "cmd"))
	testkit.Must(t, err)
	world := testkit.NewWorld(t)
	for _, folder := range folders {
		name := folder.Name()
		if !strings.Contains(world.Run(name, "--help"), "Examples:") || !strings.HasPrefix(world.Run(name, "--version"), name+" ") {
			t.Errorf("%s lacks examples in --help, or --version", name)
		}
		for shell, file := range map[string]string{"bash": name, "zsh": "_" + name, "fish": name + ".fish"} {
			path := filepath.Join("completions", shell, file)
			if strings.TrimSpace(read(t, path)) != world.Run(name, "--completion", shell) {
				t.Errorf("%s is out of date; run make completions", path)
			}
			run(t, shell, "-n", path)
		}
		manual := read(t, "man/"+name+".1") + read(t, "man/agent.7")
		for _, flag := range regexp.MustCompile(`(?:-l|subcommand -f -a) (\S+)`).FindAllStringSubmatch(read(t, "completions/fish/"+name+".fish"), -1) {
			if !strings.Contains(manual, " -"+flag[1]) && !strings.Contains(manual, "Cm "+flag[1]) {
				t.Errorf("the manual of %s does not mention %s", name, flag[1])
			}
		}
	}
	manual := run(t, "sh", "-c", "cat man/*")
	for _, setting := range config.Settings {
		if !strings.Contains(manual, "Cm "+setting.Key) {
			t.Errorf("the manual does not mention the setting %s", setting.Key)
		}
	}
	run(t, "sh", "-c", "mandoc -T lint -W error man/*")
}

func TestCompletionsOfferCommandsOptionsAndSessions(t *testing.T) {
	world := testkit.NewWorld(t)
	world.Run("agent-run", "!true")
	for typed, want := range map[string]string{"agent-log ver": "verify", "agent-log rm --fo": "--force", "agent-log path 2": world.Last().ID, "agent-run --approval g": "guard"} {
		name := strings.Fields(typed)[0]
		for shell, script := range map[string]string{
			"bash": fmt.Sprintf(`. bash/%s; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _%s; echo $COMPREPLY`, name, typed, strings.ReplaceAll(name, "-", "_")),
			"fish": fmt.Sprintf(`source fish/%s.fish; complete -C '%s' | cut -f1`, name, typed),
		} {
			cmd := exec.Command(shell, "-c", script)
			cmd.Dir, cmd.Env = filepath.Join(testkit.Root(), "completions"), world.Env
			if got, err := cmd.Output(); strings.TrimSpace(string(got)) != want {
				t.Errorf("%s completes %q to %q, %v", shell, typed, got, err)
			}
		}
		zsh := exec.Command("zsh", "-f")
		zsh.Dir, zsh.Env = filepath.Join(testkit.Root(), "completions"), world.Env
		terminal := testkit.OnTerminal(t, zsh)
		terminal.Type("fpath=($PWD/zsh $fpath); autoload compinit; compinit -uD; PS1=ready$((1+1)):\r")
		terminal.Expect("ready2:")
		terminal.Type(typed + "\t")
		terminal.Expect(" " + want)
	}
}

func TestInstallGivesUnitsThatSystemdAccepts(t *testing.T) {
	testkit.Bin()
	prefix, stage := t.TempDir(), t.TempDir()
	run(t, "make", "-s", "-o", "build", "install", "PREFIX="+prefix)
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	t.Setenv("MANPATH", prefix+"/share/man")
	for scope, folder := range map[string]string{"--system": "lib/systemd/system", "--user": "share/systemd/user"} {
		units, _ := filepath.Glob(filepath.Join(prefix, folder, "*.service"))
		// Without --recursive-errors, an unknown key would pass.
		if output := run(t, "systemd-analyze", append([]string{scope, "verify", "--recursive-errors=no"}, units...)...); len(units) != 2 || strings.Contains(output, prefix) {
			t.Errorf("%s: %s", units, output)
		}
	}
	if output := run(t, prefix+"/bin/agent-run", "--state", t.TempDir(), "!echo $((6*7))"); !strings.Contains(output, "42") {
		t.Errorf("the installed command printed %s", output)
	}
	run(t, "make", "-s", "-o", "build", "install", "PREFIX=/usr", "DESTDIR="+stage)
	run(t, "grep", "-qx", "ExecStart=/usr/bin/agentd", stage+"/usr/lib/systemd/system/agentd.service")
	run(t, "make", "-s", "uninstall", "PREFIX=/usr", "DESTDIR="+stage)
	if left := run(t, "find", stage, "-type", "f"); left != "" {
		t.Errorf("uninstall left %s", left)
	}
}

func TestServicesTellSystemdHowTheyAre(t *testing.T) {
	for _, name := range []string{"agentd", "agent-view"} {
		address := fmt.Sprintf("@agentd-test-%d-%s", os.Getpid(), name)
		socket, err := net.ListenPacket("unixgram", address)
		testkit.Must(t, err)
		defer socket.Close()
		testkit.Must(t, socket.SetDeadline(time.Now().Add(testkit.Patience)))
		world := testkit.NewWorld(t, "NOTIFY_SOCKET="+address, "AGENT_LISTEN=127.0.0.1:0")
		cmd := world.Start(world.Command(name))
		for _, want := range []string{"READY=1", "STOPPING=1"} {
			message := make([]byte, 64)
			if n, _, err := socket.ReadFrom(message); string(message[:n]) != want {
				t.Fatalf("%s said %q, %v; want %s", name, message[:n], err, want)
			}
			if testkit.Stop(cmd, syscall.SIGTERM); !cmd.ProcessState.Success() {
				t.Errorf("%s ended with %s", name, cmd.ProcessState)
			}
		}
	}
}

func TestMakeRunStartsBothAndCtrlCEndsBoth(t *testing.T) {
	world := testkit.NewWorld(t, "AGENT_LISTEN=127.0.0.1:0")
	cmd := exec.Command("make", "-s", "-o", "build", "run")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = testkit.Root(), world.Env, &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	world.Start(cmd)
	address, err := bufio.NewReader(stdout).ReadString('\n')
	testkit.Must(t, err)
	answers := func() bool {
		response, err := http.Get(strings.TrimSpace(address))
		return err == nil && response.Body.Close() == nil
	}
	testkit.Await(t, "both to start", func() bool { return answers() && store.Locked(world.State.DaemonLock()) })
	testkit.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	testkit.Await(t, "both to end", func() bool { return !answers() && !store.Locked(world.State.DaemonLock()) })
}
