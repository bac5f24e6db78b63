//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

func init() { parts["recording"] = benchRecording }

const flood = "seq 1 3000000"

func benchRecording(b *bench) {
	world := testkit.NewWorld(b, "ASCIINEMA_API_URL=http://127.0.0.1:1", "SHELL=sh")
	recorders := [][]string{
		{"sh", "-c", flood},
		{"script", "-q", "-c", flood, "-O", "typescript", "-T", "timing"},
		{"asciinema", "rec", "-q", "--overwrite", "-c", flood, "out.cast"},
	}
	times := map[string][]float64{}
	for range 2*b.runs + 1 {
		for _, args := range recorders {
			if _, err := exec.LookPath(args[0]); err == nil {
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Dir, cmd.Env = world.Work, world.Env
				times[args[0]] = append(times[args[0]], onBarePty(b, cmd))
			}
		}
		start := time.Now()
		runTask(b, world, `{"command":"`+flood+`"}`)
		times["agent-run"] = append(times["agent-run"], time.Since(start).Seconds())
		checkNothingLost(b, world)
	}
	bare := median(times["sh"])
	fmt.Printf("%s on a bare pty: %.2f s\n", flood, bare)
	for _, name := range []string{"agent-run", "script", "asciinema"} {
		if len(times[name]) > 0 {
			fmt.Printf("%-10s %.2f s, %.2f times that\n", name, median(times[name]), median(times[name])/bare)
		}
	}
	b.goal("recording, against a bare pty", median(times["agent-run"])/bare, 1.15)

	for _, size := range []string{"100M", "1000M"} {
		rss := runTask(b, world, `{"command":"yes $(seq -s '' 40) | head -c `+size+`","wait_s":600}`)
		info, err := os.Stat(world.Last().Events)
		testkit.Must(b, err)
		b.goal("MiB of RSS under "+size+" of yes", rss, 64)
		b.goal("MiB of log under "+size+" of yes", float64(info.Size())/(1<<20), 70)
	}
}

func onBarePty(b *bench, cmd *exec.Cmd) (seconds float64) {
	start := time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	testkit.Must(b, err)
	defer terminal.Close()
	_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{terminal}, make([]byte, 64<<10)) // it ends with EIO
	testkit.Must(b, cmd.Wait())
	return time.Since(start).Seconds()
}

// runTask runs a whole task of one command, from the start of agent-run to its exit.
func runTask(b *bench, world *testkit.World, args string) (rss float64) {
	cmd := world.Command("agent-run", "go")
	cmd.Env = append(cmd.Env, testkit.NewModel(b, "call bash "+args+"\n\nsay done").Env()...)
	rss, err := runSampled(cmd, 10*time.Minute)
	testkit.Must(b, err)
	return rss
}

func checkNothingLost(b *bench, world *testkit.World) {
	got, want := sha256.New(), sha256.New()
	for _, e := range testkit.Events(world.Last(), event.TermOutput) {
		fmt.Fprint(got, e.Text)
	}
	for i := range 3_000_000 {
		fmt.Fprintf(want, "%d\r\n", i+1)
	}
	if string(got.Sum(nil)) != string(want.Sum(nil)) {
		b.Fatalf("the log does not hold exactly what %s wrote", flood)
	}
	testkit.Must(b, world.Last().Remove())
}
