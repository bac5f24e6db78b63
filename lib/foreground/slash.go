package foreground

import (
	"context"
	"fmt"
	"strings"

	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/toolhost"
)

const (
	listedSessions = 15

	help = `TEXT            give the agent a task; while it works, steer it
!COMMAND        run a shell command, with no model
/tools          list the tools, and why any are missing
/sessions       list recent sessions
/resume [ID]    go on with a session (default: the newest other one)
/clear          start a new session
/cwd [DIR]      show or change the directory
/exit           leave, as Ctrl-D does
Ctrl-C          stop the turn, or when idle the background jobs`
)

// slash carries out a line such as "/cwd src". A line that begins with a path is a message.
func (c *Conversation) slash(line string) (handled bool, err error) {
	name, argument, _ := strings.Cut(line, " ")
	switch argument = strings.TrimSpace(argument); name {
	case "/help":
		c.say(help)
	case "/tools":
		err = c.listTools()
	case "/sessions":
		err = c.listSessions()
	case "/resume":
		err = c.resumeNamed(argument)
	case "/clear":
		err = c.leave()
		c.say("The next message starts a new session.")
	case "/cwd":
		err = c.changeDirectory(argument)
	case "/exit", "/quit":
		err = errExit
	default:
		if !strings.HasPrefix(name, "/") || strings.ContainsAny(name[1:], "/.") {
			return false, nil
		}
		err = fmt.Errorf("there is no %s; /help lists the commands", name)
	}
	return true, err
}

func (c *Conversation) cwd() string {
	if c.link != nil {
		return c.thread.Status.Cwd
	}
	return c.Setup.Cwd
}

func (c *Conversation) listTools() error {
	cfg, err := c.Source.Load()
	if err == nil {
		c.say(console.ToolTable(toolhost.Discover(context.Background(), cfg, c.cwd())))
	}
	return err
}

func (c *Conversation) listSessions() error {
	summaries, err := status.OpenIndex(c.Source.Dir).List()
	if err == nil {
		c.say(console.SessionTable(summaries[:min(len(summaries), listedSessions)]))
	}
	return err
}

func (c *Conversation) resumeNamed(name string) error {
	if name == "" {
		summaries, _ := status.OpenIndex(c.Source.Dir).List() // Find reports the same failure
		if name = "last"; len(summaries) > 1 && c.link != nil && summaries[0].ID == c.session.ID {
			name = summaries[1].ID
		}
	}
	session, err := Resumable(c.Source.Dir, name)
	if err != nil {
		return err
	}
	c.typed = nil
	return c.resume(session)
}

func (c *Conversation) changeDirectory(path string) error {
	if path == "" {
		c.say(c.cwd())
		return nil
	}
	folder, err := config.Folder(c.cwd(), path)
	if err != nil {
		return err
	}
	if c.Setup.Cwd = folder; c.link != nil {
		return c.post(store.Request{Type: store.AskConfigure, Setup: event.Setup{Cwd: folder}})
	}
	c.say("The directory is now " + folder + ".")
	return nil
}
