package command

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"agentd/lib/store"
	"agentd/lib/tool"
)

// Tool returns the command that serves a group of tools on stdin and stdout.
func Tool(group, usage, examples string, build func(store.Dir) *tool.Group) *cli.App {
	name := tool.Prefix + group
	return &cli.App{
		Name:        name,
		Usage:       usage,
		UsageText:   name + " [--describe] < CALLS",
		Description: "Reads one call a line, and writes events. Exits 0 if every call was ok.\n\nExamples:\n" + examples,
		Flags:       []cli.Flag{Bool("describe", "print the tools and their schemas as JSON")},
		Action: func(c *cli.Context) error {
			source, err := Source(c)
			if err = errors.Join(err, WantArgs(c, 0, 0)); err != nil {
				return err
			}
			if c.Bool("describe") {
				return PrintJSON(build(source.Dir).Describe())
			}
			return serveTool(build(source.Dir))
		},
	}
}

func serveTool(group *tool.Group) error {
	// A broken pipe must be an error, not death, or what the tool started would outlive it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := UntilSignal()
	defer stop()
	go func() {
		awaitHangUp(os.Stdout)
		stop()
	}()
	err := tool.Serve(ctx, group, os.Stdin, os.Stdout)
	if errors.Is(err, tool.ErrCallFailed) || errors.Is(err, syscall.EPIPE) || ctx.Err() != nil {
		return Failure
	}
	return err
}

// awaitHangUp returns when nobody reads file any more, which a tool that is silent would not notice.
func awaitHangUp(file *os.File) {
	watched := []unix.PollFd{{Fd: int32(file.Fd())}}
	for {
		if _, err := unix.Poll(watched, -1); err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			return
		} else if !errors.Is(err, unix.EINTR) {
			select {} // this kind of file cannot be watched
		}
	}
}
