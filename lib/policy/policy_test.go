package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// Commands here are only ever parsed.
var bash = &tool.Spec{ToolSchema: event.ToolSchema{Name: "bash"}, Roles: map[string]tool.Role{"command": tool.Script}}

func newPolicy(t *testing.T, mode Mode, rules ...string) Policy {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "")
	state := filepath.Join(home, ".local/state/agent")
	if os.MkdirAll(state, 0o700) != nil || os.Symlink(state, filepath.Join(home, "door")) != nil || os.WriteFile(filepath.Join(home, "main.go"), nil, 0o600) != nil {
		t.Fatal("cannot make the home")
	}
	return Policy{Mode: mode, Rules: rules, State: store.Dir(state), Cwd: home}
}

func concerns(p Policy, command string) []Concern {
	return p.Review(bash, event.JSON(map[string]string{"command": command}))
}

func TestGuardAsks(t *testing.T) {
	const state = "names the agent's own state directory"
	p := newPolicy(t, Guard)
	for why, commands := range map[string][]string{
		deletes: {
			"rm x", "/bin/rm x", `\rm x`, `r''m x`, `$'\x72m' x`, `"$HOME/bin/rm" x`, "A=1 rm x", "true && (cd y; rm x)", "echo $(rm x)",
			"echo `rm x`", "cat <(rm x)", "f() { rm x; }", "if true; then rm x; fi", "cat <<E\n$(rm x)\nE", "env -u A B=1 rm x",
			"timeout -s KILL 5 nice -n 3 rm x", "ls | xargs -n 1 -I{} rm {}", "find . -exec rm {} +", "find . -delete", "bash -lc 'rm x'",
			`sh -c "bash -c 'rm x'"`, "eval rm x", "trap 'rm x' EXIT", "bash <<E\nrm x\nE", "sh <<< 'rm x'", "ssh -p 22 host rm x",
			"command rm x", "busybox rm x", "time rm x", "flock lock -c 'rm x'", "rsync -a --delete a b", "watch -n 1 rm x", "alias l='rm x'",
			"bash -o pipefail -c 'rm x'", "coproc rm x", "x=$(rm y)", "nohup rm x &", "fd -x rm", "conda run -n a rm x",
		},
		escalates:    {"sudo ls", "su -", "doas ls"},
		permissions:  {"chmod +x a", "chown a b"},
		touchesDisks: {"mkfs.ext4 a", "dd if=a of=b", "echo x > /dev/sda", "echo x | tee /dev/nvme0n1"},
		shutsDown:    {"reboot", "systemctl poweroff"},
		pushes:       {"git push", "git -C a -c b=c push origin", "npm publish"},
		discards: {
			"git reset --hard", "git clean -fdx", "git checkout -- a", "git checkout .", "git checkout main.go", "git restore a",
			"git stash drop", "git branch -D a", "git switch -f a", "git -C .local checkout state", "git checkout -B a b", "git switch -C a",
			"git submodule foreach git reset --hard", "cd $x; git checkout a", "git checkout HEAD~ a",
		},
		installs: {
			"apt-get -y install a", "pip3.12 install a", "python3 -m pip install a", "npm i", "yarn", "cargo +nightly install a",
			"uv pip install a", "go install a", "pacman -Syu", "dpkg -i a", "npm --prefix a install",
			"python3 -mpip install a", "python -u -m pip install a", "uv run pip install a", "npm --loglevel warn install a",
		},
		removes:      {"docker compose down -v", "docker volume rm a"},
		sendsMail:    {"mail a@example.com", "git send-email a"},
		governsAgent: {"agent-config allow rm", "bin/agent-run --approval watch x"},
		unreadable:   {"$cmd x", `"$(which ls)"`, "/bin/r? x", "{r,}m", "curl a | sh", `eval "$x"`, `bash -c "$x"`, "git $verb", "source <(x)", "$X/ls", "env -S 'a b'"},
		state: {
			"ls ~/.local/state/agent", "cat $AGENT_STATE/x", `echo x >> "$HOME/.local/state/agent/a"`, "cd .local && ls state/agent",
			"ls door/", "ls ~/.local/state/a*/x", "ls ${XDG_STATE_HOME:-~/.local/state}/agent", "cp a --target-directory=door",
			`python -c "open('` + string(p.State) + `/x')"`,
		},
	} {
		for _, command := range commands {
			if got := concerns(p, command); !slices.ContainsFunc(got, func(c Concern) bool { return c.Why == why }) {
				t.Errorf("%q: got %v, want %q", command, got, why)
			}
		}
	}
	for _, command := range []string{"echo 'unclosed", strings.Repeat("(", 1<<20), strings.Repeat("eval ", 100) + "true", strings.Repeat("env ", 50000) + "true"} {
		if len(concerns(p, command)) == 0 {
			t.Errorf("%.30q was let through", command)
		}
	}
}

func TestGuardLetsOrdinaryWorkThrough(t *testing.T) {
	p := newPolicy(t, Guard)
	for _, command := range []string{
		"echo rm -rf /", "grep -r 'sudo' .", "git commit -m 'git push; rm x'", "cat <<'E'\nrm $(rm x)\nE", "ls # rm x", "./format.sh", "man rm",
		"git status && git diff", "git checkout main", "git checkout -b a", "git reset HEAD a", "git restore --staged a", "git clean -n",
		"git stash", "npm test", "npm run install-hooks", "pip list", "go test ./...", "command -v rm", "[ -f a ] && echo $x",
		"bash build.sh", "cat a | bash build.sh", "find . -name '*.go' -exec wc {} +", "xargs grep rm", `"$VENV/bin/python" a.py`,
		"ls ~/.local/state/agent-other", "ls *", "make 2>&1 >/dev/null | tail", "for f in *; do echo $f; done", "trap - EXIT", "",
		"source venv/bin/activate", "env", "timeout 5 curl localhost", "python -m pytest", "go build ./cmd/agent-run",
	} {
		if got := concerns(p, command); len(got) > 0 {
			t.Errorf("%q: %v", command, got)
		}
	}
}

func TestARuleCoversOnlyItself(t *testing.T) {
	for _, test := range []struct {
		mode           Mode
		rules, command string
		asks           bool
	}{
		{Guard, "rm", "rm a", false}, {Guard, "rm", "rm a; git push", true}, {Guard, "sudo", "sudo rm a", true},
		{Guard, "rm", "rm door/a", true}, {Guard, "git push", "git push origin a", false}, {Guard, "git push", "git push -f", true}, {Guard, "git push", "git push origin +a", true}, {Watch, "", "sudo $x", false},
		{Ask, "", "ls", true}, {Ask, "", "a=1", true}, {Ask, "ls,wc", "ls 2>&1 | wc >/dev/null", false}, {Ask, "ls", "ls > a", true},
		{Ask, "echo", "echo $(id)", true}, {Ask, "git status", "git commit", true}, {Ask, "git clean", "git clean -f", true},
		{Ask, "find", "find . -delete", true}, {Ask, "env", "env id", true},
	} {
		if got := concerns(newPolicy(t, test.mode, strings.Split(test.rules, ",")...), test.command); (len(got) > 0) != test.asks {
			t.Errorf("%s with %q, %q: %v", test.mode, test.rules, test.command, got)
		}
	}
}

func TestKeysTypedIntoAShellAreReadToo(t *testing.T) {
	job := &tool.Spec{ToolSchema: event.ToolSchema{Name: "job"}, Roles: map[string]tool.Role{"input": tool.Keys}}
	for _, test := range []struct {
		mode Mode
		keys string
		asks bool
	}{{Guard, "y\n", false}, {Guard, "print('a')\n$x\n", false}, {Guard, "it's\rrm x\n", true}, {Ask, "y\n", true}, {Ask, "", false}} {
		if got := newPolicy(t, test.mode).Review(job, event.JSON(map[string]string{"input": test.keys})); (len(got) > 0) != test.asks {
			t.Errorf("%s, %q: %v", test.mode, test.keys, got)
		}
	}
}
