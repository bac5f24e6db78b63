// Command agent-run runs a goal, or holds a conversation, from a terminal or a pipeline.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"agentd/lib/agent"
	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/foreground"
	"agentd/lib/plain"
	"agentd/lib/status"
	"agentd/lib/store"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-run",
		Usage:     "give the agent a task, or talk with it",
		UsageText: "agent-run [OPTION...] [GOAL...]",
		Description: `The work shows on stderr and the answer goes to stdout. Piped input is context for the goal.
With no goal, at a terminal, it holds a conversation. It needs no daemon.
Exits 0 when done, 1 on a failure or at a limit, 2 for a wrong call, 130 when stopped.

Examples:
  agent-run "make the tests pass"
  git diff | agent-run "review this"
  agent-run --plan --max-cost 2 "port the build to CMake"
  agent-run '!make test'
  agent-run --session last "now commit it"
  agent-run --json "list the TODOs" | jq -r 'select(.type=="tool.call").args'`,
		Flags: []cli.Flag{
			command.Bool("json", "print the events, one a line, instead"),
			&cli.StringFlag{Name: "session", Aliases: []string{"s"}, Usage: "go on with `SESSION`: an id, a prefix or last"},
			command.Bool("detach", "leave the goal to agentd, and print the session's id"),
			&cli.StringFlag{Name: "directory", Aliases: []string{"C"}, Usage: "work in `DIR`"},
			command.SettingFlag(config.Approval, "`MODE` says what waits for a person: watch, guard or ask"),
			command.SettingFlag(config.Provider, "use the provider `NAME`, such as openai, anthropic, gemini or ollama"),
			command.SettingFlag(config.BaseURL, "use the OpenAI-compatible server at `URL`"),
			command.SettingFlag(config.Model, "use the model `NAME`"),
			command.SettingFlag(config.MaxSteps, "pause after `N` model requests (default: 200)"),
			command.SettingFlag(config.MaxCost, "pause once the turn has cost `DOLLARS`"),
			switchFlag(config.Plan, "break the goal into steps first, and work through them"),
			command.Bool("plan-only", "print those steps, and run nothing"),
			command.EnvFileFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	source, err := command.Source(c)
	if err != nil {
		return err
	}
	cfg, err := source.Load()
	if err != nil {
		return err
	}
	message, err := readMessage(c)
	if err != nil {
		return err
	}
	change, fresh, err := setups(c, cfg)
	if err != nil {
		return err
	}
	var session store.Session
	var requests []store.Request
	if c.IsSet("session") {
		if session, err = foreground.Resumable(source.Dir, c.String("session")); err != nil {
			return err
		}
		agent.Refresh(session)
		requests = foreground.Reconfigure(session, endingPlanOnly(session, cfg, change))
	} else if message != nil {
		session, err = agent.Create(cfg, fresh)
	}
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, command.StopSignals...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a closed pipe ends the turn in good order
	switch {
	case message == nil:
		return (&foreground.Conversation{Source: source, Setup: fresh, Session: session, Requests: requests, Signals: signals}).Run()
	case c.Bool("detach"):
		return detach(c, source, session, append(requests, *message))
	}
	return exitStatus(foreground.Goal{Source: source, Session: session, Requests: append(requests, *message), JSON: c.Bool("json"), Signals: signals}.Run())
}

// readMessage returns the goal, or nil for a conversation.
func readMessage(c *cli.Context) (*store.Request, error) {
	message := &store.Request{Type: store.AskMessage, Text: strings.Join(c.Args().Slice(), " ")}
	atTerminal := term.IsTerminal(int(os.Stdin.Fd()))
	if atTerminal && !c.Args().Present() && !c.Bool("json") && !c.Bool("detach") {
		return nil, nil
	}
	if _, isCommand := event.Command(message.Text); !atTerminal && !isCommand {
		slow := time.AfterFunc(time.Second, func() { command.Warnf(c.App.Name, "reading stdin; if there is none, add </dev/null") })
		piped, err := io.ReadAll(io.LimitReader(os.Stdin, store.MaxMessage+1))
		slow.Stop()
		if err != nil {
			return nil, fmt.Errorf("cannot read stdin: %w", err)
		}
		if message.Context = plain.Decode(piped); strings.ContainsRune(message.Context, 0) || len(piped) > store.MaxMessage {
			return nil, command.Usagef("stdin must be text of at most %d MiB; save it to a file, and name that in the goal", store.MaxMessage>>20)
		}
		if !c.Args().Present() {
			message.Text, message.Context = strings.TrimSpace(message.Context), ""
		}
	}
	if strings.TrimSpace(message.Text) == "" {
		return nil, command.Usagef("there is no goal; give one as an argument or on stdin")
	}
	if err := message.Check(); err != nil {
		return nil, command.Usagef("%v", err)
	}
	return message, nil
}

// setups returns what this call changes in a session that it resumes, and what a new one starts with.
// Only a flag changes a session's approval mode, so that a variable left in a shell cannot loosen it.
func setups(c *cli.Context, cfg *config.Config) (change, fresh event.Setup, err error) {
	change, fresh = agent.Chosen(cfg)
	change.Approval = c.String("approval")
	if _, origin := cfg.Find(config.MaxSteps); origin.BeatsSaved() {
		change.MaxSteps = cfg.Int(config.MaxSteps)
	}
	if _, origin := cfg.Find(config.MaxCost); origin.BeatsSaved() {
		change.MaxCost = cfg.CostLimit()
	}
	if plan, origin := cfg.Find(config.Plan); c.Bool("plan-only") {
		change.Plan = event.PlanOnly
	} else if origin.BeatsSaved() {
		change.Plan = plan
	}
	here, err := os.Getwd()
	if err != nil && !c.IsSet("directory") {
		return change, fresh, fmt.Errorf("the current directory is gone; choose one with -C: %w", err)
	}
	if c.IsSet("directory") {
		if change.Cwd, err = config.Folder(here, c.String("directory")); err != nil {
			return change, fresh, command.Usagef("%v", err)
		}
	}
	fresh.Cwd = here
	return change, fresh.With(change), nil
}

// endingPlanOnly lets the run after a --plan-only do the work.
func endingPlanOnly(session store.Session, cfg *config.Config, change event.Setup) event.Setup {
	if change.Plan == "" && status.OpenIndex(session.State).Get(session).Status.Plan == event.PlanOnly {
		change.Plan = cfg.Get(config.Plan)
	}
	return change
}

func detach(c *cli.Context, source config.Source, session store.Session, requests []store.Request) error {
	if err := foreground.Post(source, session, requests...); err != nil {
		return err
	}
	if !store.Locked(source.Dir.DaemonLock()) && !session.Attached() {
		command.Warnf(c.App.Name, "agentd is not running; the goal waits until it is")
	}
	if c.Bool("json") {
		return command.PrintJSON(map[string]string{"id": session.ID})
	}
	_, err := fmt.Println(session.ID)
	return err
}

func exitStatus(reason event.Reason, err error) error {
	switch {
	case errors.Is(err, syscall.EPIPE):
		return command.Failure
	case err != nil || reason == event.Done:
		return err
	case reason == event.Stopped:
		return command.Stopped
	}
	return command.Failure
}
