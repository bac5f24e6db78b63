package agent_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"agentd/lib/testkit"
)

func TestEachRequestExtendsTheLastAcrossARestart(t *testing.T) {
	model := testkit.NewModel(t, "think Hmm.\ncall bash {\"command\":\"echo <é>\"}\n\ncall list_dir {}\n\nsay One.\n\nsay Two.")
	world := testkit.NewWorld(t, model.Env()...)
	world.Run("agent-run", "first")
	world.Run("agent-run", "--session", "last", "second")
	requests := model.Requests()
	for i, request := range requests[1:] {
		if last := strings.TrimSuffix(requests[i].Body, "]}"); !strings.HasPrefix(request.Body, last) {
			t.Errorf("request %d does not begin with the one before:\n%s\n%s", i+2, last, request.Body)
		}
	}
	if !strings.Contains(requests[3].Body, `"reasoning_content":"Hmm."`) {
		t.Error("the server's reasoning was not sent back")
	}
}

func TestThePromptAndSchemasStaySmall(t *testing.T) {
	for limit, env := range map[int][]string{5200: {"AGENT_TOOLS_BROWSER=off", "AGENT_TOOLS_WEB=off"}, 16_000: nil} {
		model := testkit.NewModel(t, "say Hello.")
		testkit.NewWorld(t, append(model.Env(), env...)...).Run("agent-run", "hello")
		var first struct {
			Tools    json.RawMessage
			Messages []struct{ Content json.RawMessage }
		}
		testkit.Must(t, json.Unmarshal([]byte(model.Requests()[0].Body), &first))
		if size := len(first.Tools) + len(first.Messages[0].Content); size > limit {
			t.Errorf("with %v, the prompt and schemas take %d bytes", env, size)
		}
	}
}

func TestPicturesStayOutOfTheLog(t *testing.T) {
	var script strings.Builder
	for i := range 30 {
		fmt.Fprintf(&script, "call read_file {\"path\":\"%d.png\"}\n", i%2)
	}
	model := testkit.NewModel(t, script.String()+"\nsay Seen.")
	world := testkit.NewWorld(t, model.Env()...)
	for i, height := range []int{9000, 50} {
		var data bytes.Buffer
		testkit.Must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 64, height))))
		world.Write(fmt.Sprint(i, ".png"), data.String())
	}
	world.Run("agent-run", "look")
	blobs, _ := os.ReadDir(world.Last().Folder + "/blobs")
	for _, blob := range blobs {
		data, _ := world.Last().Blob(blob.Name())
		if size, err := png.DecodeConfig(bytes.NewReader(data)); err != nil || size.Height > 1568 {
			t.Errorf("a blob is %d high: %v", size.Height, err)
		}
	}
	log, _ := os.ReadFile(world.Last().Events)
	if sent := strings.Count(model.Requests()[1].Body, "data:image/png"); len(blobs) != 2 || sent != 20 || len(log) > 32<<10 {
		t.Errorf("%d blobs, %d pictures sent, %d bytes of log", len(blobs), sent, len(log))
	}
}

func TestAToolThatDiesIsReportedAndLeavesNothing(t *testing.T) {
	model := testkit.NewModel(t, `call bash {"command":"setsid sleep 600 & echo $! > job.pid"}
		call bash {"command":"kill -9 $PPID; sleep 600"}
		call bash {"command":"echo back"}

		say Fine.`)
	world := testkit.NewWorld(t, model.Env()...)
	world.Run("agent-run", "go")
	body := model.Requests()[1].Body
	for _, want := range []string{"effects are unknown: agent-tool-sh exited with status 137", `"content":"back"`, "Its jobs and state are gone"} {
		if !strings.Contains(body, want) {
			t.Errorf("the model was not told %q", want)
		}
	}
	if alive, err := testkit.Alive(world.Path("job.pid")); alive || err != nil {
		t.Errorf("the job outlived its tool: %v", err)
	}
}
