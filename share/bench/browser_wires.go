//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

// connectRunner starts agent-run with a model that makes each call. A call is timed from the
// model's reply to the start of its next request, so checking, recording and encoding all count.
func connectRunner(b *bench, world *testkit.World) (call func(tool, args string) (driverReply, error), hangUp func()) {
	replies, requests := make(chan string), make(chan time.Time, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived := time.Now()
		if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte(`"tools"`)) {
			http.NotFound(w, r)
			return
		}
		requests <- arrived
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, <-replies)
	}))
	cmd := world.Command("agent-run", "--max-steps", "10000", task)
	cmd.Env = append(cmd.Env, "AGENT_BASE_URL="+server.URL+"/v1", "AGENT_MODEL=mock", "AGENT_MODEL_IDLE=1h")
	world.Start(cmd)
	next := func() (time.Time, error) {
		select {
		case arrived := <-requests:
			return arrived, nil
		case <-time.After(callLimit):
			return time.Time{}, errors.New("the runner sent no request")
		}
	}
	_, err := next()
	testkit.Must(b, err)
	step := 0
	call = func(tool, args string) (driverReply, error) {
		step++
		start := time.Now()
		replies <- chatReply(step, tool, args)
		arrived, err := next()
		results := testkit.Events(world.Last(), event.ToolResult)
		if err != nil || len(results) != step {
			return driverReply{}, errors.Join(err, fmt.Errorf("%d of %d calls have results", len(results), step))
		}
		result := results[step-1]
		if !*result.OK {
			err = errors.New(result.Text)
		}
		return driverReply{result.Text, result.Blob != "", milliseconds(arrived.Sub(start))}, err
	}
	return call, func() {
		testkit.Stop(cmd, syscall.SIGTERM)
		close(replies)
		server.Close()
	}
}

// mcpClient speaks just enough MCP to time a call until its reply has been read, and not decoded.
type mcpClient struct {
	in      io.WriteCloser
	out     *os.File
	replies *bufio.Reader
	id      int
}

func connectMCP(b *bench, world *testkit.World, kind driverKind, chromium string) (call func(tool, args string) (driverReply, error), hangUp func()) {
	for name, content := range kind.files {
		world.Write(name, content)
	}
	cmd := exec.Command(kind.command)
	cmd.Dir, cmd.Env = world.Work, world.Env
	for _, arg := range kind.args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "CHROMIUM", chromium))
	}
	for _, entry := range kind.env {
		cmd.Env = append(cmd.Env, strings.ReplaceAll(entry, "CHROMIUM", chromium))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	testkit.Must(b, errors.Join(inErr, outErr, cmd.Start()))
	client := &mcpClient{in: in, out: out.(*os.File), replies: bufio.NewReader(out)}
	_, err := client.request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	testkit.Must(b, err)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	call = func(tool, args string) (driverReply, error) {
		return client.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args))
	}
	return call, func() {
		in.Close()
		defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // its figures have been taken
	}
}

func (c *mcpClient) request(method, params string) (reply driverReply, err error) {
	c.id++
	start := time.Now()
	_ = c.out.SetReadDeadline(start.Add(callLimit)) // pipes have deadlines
	fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, params)
	for {
		line, err := c.replies.ReadBytes('\n')
		if reply.ms = milliseconds(time.Since(start)); err != nil {
			return reply, err
		}
		var message struct {
			ID     int
			Method string
			Error  any
			Result struct {
				IsError bool
				Content []struct{ Type, Text string }
			}
		}
		if json.Unmarshal(line, &message) != nil || message.ID != c.id || message.Method != "" {
			continue
		}
		if message.Error != nil || message.Result.IsError {
			return reply, fmt.Errorf("%.400s", line)
		}
		for _, part := range message.Result.Content {
			reply.text, reply.picture = reply.text+part.Text, reply.picture || part.Type == "image"
		}
		return reply, nil
	}
}
