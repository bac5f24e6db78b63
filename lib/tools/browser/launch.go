package browser

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/shell"

	"agentd/lib/config"
)

// The size of every page, in CSS pixels.
const (
	viewWidth  = 1280
	viewHeight = 720
)

var programs = []string{
	"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium",
}

// quietFlags keep the browser from asking questions, and from work that no page asked for.
var quietFlags = []string{
	"--remote-debugging-pipe", "--no-first-run", "--no-default-browser-check", "--hide-crash-restore-bubble",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-default-apps",
	"--disable-breakpad", "--disable-search-engine-choice-screen", "--disable-field-trial-config",
	"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
	"--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,BackForwardCache,PaintHolding," +
		"RenderDocument,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
}

var headlessFlags = []string{
	"--headless", "--disable-gpu", "--no-startup-window", "--mute-audio", "--disable-smooth-scrolling", "--allow-pre-commit-input",
	"--disable-component-extensions-with-background-pages",
	// With no mouse attached, pages would be told that nothing can hover.
	"--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
}

func findProgram(cfg *config.Config) (string, error) {
	if named := cfg.Get(config.Browser); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("the setting browser names %s, which cannot be run; correct it with agent-config set browser PATH", named)
		}
		return path, nil
	}
	for _, name := range programs {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	install := "sudo apt install chromium, or your system's equivalent"
	if runtime.GOOS == "darwin" {
		install = "brew install --cask google-chrome"
	}
	return "", fmt.Errorf("there is no Chromium or Chrome on PATH; install one (%s), or name it with agent-config set browser PATH", install)
}

// process is a browser that was started here. It ends by itself when its pipe closes, however this process dies.
type process struct {
	*pipe
	cmd            *exec.Cmd
	exited, silent chan struct{}
	// refused ends when the browser says that it will not be driven.
	refused context.Context

	mu         sync.Mutex
	complaints []string
}

func launch(cfg *config.Config, profile *profile, flags ...string) (*process, error) {
	program, err := findProgram(cfg)
	if err != nil {
		return nil, err
	}
	extra, err := shell.Fields(cfg.Get(config.BrowserFlags), nil)
	if err != nil {
		return nil, fmt.Errorf("the setting browser_flags cannot be read: %w", err)
	}
	flags = slices.Concat(quietFlags, profile.flags(), extra, flags)
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium refuses to run as root with it
	}
	theirCommands, commands, err1 := os.Pipe()
	replies, theirReplies, err2 := os.Pipe()
	stderr, theirStderr, err3 := os.Pipe()
	defer theirCommands.Close()
	defer theirReplies.Close()
	defer theirStderr.Close()
	p := &process{pipe: &pipe{commands, replies, bufio.NewReaderSize(replies, 64<<10)}, cmd: exec.Command(program, flags...), exited: make(chan struct{}), silent: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr, p.cmd.ExtraFiles = cfg.ChildEnvironment(), theirStderr, []*os.File{theirCommands, theirReplies}
	if err = errors.Join(err1, err2, err3); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start %s: %w", program, err), p.pipe.Close(), stderr.Close())
	}
	var refuse context.CancelFunc
	p.refused, refuse = context.WithCancel(context.Background())
	go p.listen(stderr, refuse)
	go func() {
		_ = p.cmd.Wait() // what it said tells more than its status
		close(p.exited)
	}()
	return p, nil
}

const defaultProfileRefusal = "requires a non-default data directory"

func (p *process) listen(stderr *os.File, refuse func()) {
	defer close(p.silent)
	defer stderr.Close()
	for reader := bufio.NewReader(stderr); ; {
		line, err := reader.ReadString('\n')
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "dbus") {
			p.mu.Lock()
			p.complaints = append(p.complaints[max(0, len(p.complaints)-5):], line)
			p.mu.Unlock()
		}
		if err != nil {
			return
		} else if strings.Contains(line, defaultProfileRefusal) {
			refuse()
		}
	}
}

// explain says why the browser did not come up.
func (p *process) explain(profile *profile) error {
	select {
	case <-p.refused.Done():
	case <-p.silent:
	case <-time.After(time.Second):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	said := strings.Join(p.complaints, "\n")
	switch {
	case strings.Contains(said, defaultProfileRefusal):
		return errors.New("since version 136, Chrome refuses to be driven on its default profile; " +
			"sign in to a profile of the agent's with agent-tool-browser login, or set browser_attach to auto")
	case profile.inUse():
		return fmt.Errorf("the profile %s is open in another browser; close that, or set browser_attach to use it as it runs", profile.folder)
	case strings.Contains(said, "No usable sandbox"):
		return errors.New("the browser's sandbox cannot work here; install the chromium-sandbox package, or allow unprivileged user namespaces")
	}
	return fmt.Errorf("%s did not start; it said: %.1000s", p.cmd.Path, said)
}

// Close gives the browser a moment to save its profile.
func (p *process) Close() error {
	err := p.pipe.Close()
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		err = p.cmd.Process.Kill()
		<-p.exited
	}
	return err
}
