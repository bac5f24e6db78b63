package foreground_test

import (
	"os/exec"
	"strings"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

func TestAConversation(t *testing.T) {
	model := testkit.NewModel(t, `say First answer.

		call bash {"command":"echo work-$((1+1)); until test -e go; do sleep 0.02; done"}

		call bash {"command":"rm go"}

		say Steered.

		say Never ending
		hang

		say Resumed.`)
	world := testkit.NewWorld(t, model.Env()...)
	world.Write("sub/file", "")
	terminal := testkit.OnTerminal(t, world.Command("agent-run"))
	say := func(keys, expected string) {
		t.Helper()
		terminal.Type(keys)
		terminal.Expect(expected)
	}
	terminal.Expect("/help")
	say("/help\r", "/resume [ID]")
	say("/tools\r", "usable: bash job")
	say("/nope\r", "there is no /nope")
	say("helo\x1b[Dl\r", "First answer.")
	first := world.Last()
	world.AwaitEvent(first, event.TurnEnd, 1)
	say("\x1b[200~two\rlines\x1b[201~\r", "│ work-2")
	terminal.Type("steer\rhalf a dra")
	terminal.Expect("… half a dra")
	testkit.Await(t, "the message", func() bool { return len(testkit.FilesHolding(first.Inbox(), "steer")) > 0 })
	world.Write("go", "")
	terminal.Expect("Allow? [y]es, [n]o, [a]lways allow rm:")
	say("y\r", "Steered.")
	say("ft\r", "Never ending")
	say("\x03", "The turn was stopped.")
	say("/clear\r", "Session "+first.ID)
	say("/cwd sub\r", "The directory is now")
	say("!ls\r", "│ file")
	say("!read -sp Password: x; echo got ${#x}\r", "Type into the command")
	say("hunter22\x7f\r", "got 7")
	if found := testkit.FilesHolding(string(world.State), "hunter2"); len(found) > 0 || strings.Contains(terminal.Screen(), "hunter2") {
		t.Errorf("the password is in %v or on the screen:\n%s", found, terminal.Screen())
	}
	say("/sessions\r", "stopped")
	terminal.Type("/resume " + first.ID + "\r")
	say("go on\r", "Resumed.")
	if terminal.Type("/exit\r"); terminal.Exit() != 0 {
		t.Errorf("it failed:\n%s", terminal.Screen())
	}
	var messages []string
	for _, e := range testkit.Events(first, event.UserMessage) {
		messages = append(messages, e.Text)
	}
	if got := strings.Join(messages, "|"); got != "hello|two\nlines|steer|half a draft|go on" {
		t.Errorf("the session has %q", got)
	}
}

func TestAGoalAsksAtTheTerminalEvenWithPipedInput(t *testing.T) {
	world := testkit.NewWorld(t)
	model := testkit.NewModel(t, "wait "+world.Path("go")+`
		call delete_file {"path":"a"}
		call delete_file {"path":"b"}
		call bash {"command":"printf 'bu%s' sy; sleep 600"}`)
	world.Env = append(world.Env, model.Env()...)
	world.Write("a", "a")
	world.Write("b", "b")
	cmd := exec.Command("bash", "-c", "exec agent-run tidy < <(echo context)")
	cmd.Dir, cmd.Env = world.Work, world.Env
	terminal := testkit.OnTerminal(t, cmd)
	terminal.Expect("attached)")
	terminal.Type("y\r")
	terminal.Expect("attached)\ny")
	world.Write("go", "")
	terminal.Expect("Allow?")
	terminal.Type("keep that one\r")
	terminal.Expect("Delete b\n? This cannot be taken back.\nAllow?")
	terminal.Type("y\r")
	terminal.Expect("│ busy")
	if terminal.Type("\x03"); terminal.Exit() != 130 || world.Read("a") != "a" || world.Read("b") != "" {
		t.Errorf("a is %q and b is %q after:\n%s", world.Read("a"), world.Read("b"), terminal.Screen())
	}
	if told := testkit.Events(world.Last(), event.ToolResult)[0].Text; !strings.Contains(told, "The user said: keep that one") {
		t.Errorf("the model was told %q", told)
	}
}
