package model_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/testkit"
)

var protocols = map[testkit.Wire]model.Wire{"openrouter": model.Chat, "openai": model.Responses, "anthropic": model.Messages, "gemini": model.Gemini}

// replaying returns a model that answers with whatever stream was stored last.
func replaying(t testing.TB, wire testkit.Wire) (model.Endpoint, *atomic.Value) {
	stream := new(atomic.Value)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, stream.Load())
	}))
	t.Cleanup(server.Close)
	return model.Endpoint{Origin: model.Origin{Provider: string(wire), BaseURL: server.URL, Model: "m"}, Wire: protocols[wire], Idle: testkit.Patience}, stream
}

func greeting() model.Request {
	return model.Request{Messages: []*model.Message{{Role: model.User, Text: "go"}}}
}

func TestAStreamCutAnywhereIsWholeOrWorthARetry(t *testing.T) {
	for wire := range protocols {
		endpoint, stream := replaying(t, wire)
		whole := testkit.Render(wire, 1, "think Hm é.\nsay Two calls.\n"+`call f {"a":"é"}`+"\n"+`call g {"b":2}`)
		for round, random := range testkit.Seeded(200) {
			cut := random.IntN(len(whole))
			if round == 0 {
				cut = len(whole)
			}
			stream.Store(whole[:cut])
			reply, err := endpoint.Ask(t.Context(), greeting(), model.Listener{})
			if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Retry && cut < len(whole) {
				continue
			}
			if err != nil || reply.Reasoning+reply.Text != "Hm é.Two calls." || len(reply.Calls) != 2 || string(reply.Calls[0].Args)+string(reply.Calls[1].Args) != `{"a":"é"}{"b":2}` {
				t.Fatalf("%s cut at %d of %d gave %+v, %v", wire, cut, len(whole), reply, err)
			}
		}
	}
}

func TestAFrameOfFourMegabytesIsRead(t *testing.T) {
	huge := strings.Repeat("x", 4<<20)
	for wire := range protocols {
		endpoint, stream := replaying(t, wire)
		stream.Store(testkit.Render(wire, 1, "say "+huge))
		if reply, err := endpoint.Ask(t.Context(), greeting(), model.Listener{}); reply.Text != huge {
			t.Errorf("%s gave %d bytes, %v", wire, len(reply.Text), err)
		}
	}
}

func TestEachVendorsOverflowIsKnownWithItsWindow(t *testing.T) {
	for wire, want := range map[testkit.Wire]int{"openrouter": 5, "openai": 0, "anthropic": 5, "gemini": 5, "llamacpp": 5, "ollama": 0} {
		server := testkit.NewModelOn(t, wire, "")
		server.Window = 5
		endpoint := model.Endpoint{Origin: model.Origin{BaseURL: server.URL, Model: "scripted"}, Wire: protocols[wire], Key: server.Key, Idle: testkit.Patience}
		_, err := endpoint.Ask(t.Context(), greeting(), model.Listener{})
		if failure, ok := errors.AsType[*model.Failure](err); !ok || failure.Kind != model.Overflow || failure.Window() != want {
			t.Errorf("%s gave %#v", wire, err)
		}
	}
}

func TestLargePicturesStayWithinTheLimitOfARequest(t *testing.T) {
	var picture bytes.Buffer
	testkit.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	picture.Write(make([]byte, 3<<20-picture.Len()))
	server := testkit.NewModelOn(t, "gemini", "say Seen.")
	endpoint := model.Endpoint{Origin: model.Origin{BaseURL: server.URL, Model: "scripted"}, Wire: model.Gemini, Key: server.Key, Idle: testkit.Patience}
	request := greeting()
	request.Image = func(string) ([]byte, error) { return picture.Bytes(), nil }
	for range 5 {
		request.Messages = append(request.Messages, &model.Message{Role: model.Assistant, Text: "More."}, &model.Message{Role: model.User, Images: []string{"blob"}})
	}
	_, err := endpoint.Ask(t.Context(), request, model.Listener{})
	testkit.Must(t, err)
	if sent := server.Requests()[0]; len(sent.Pictures) != 2 || strings.Count(sent.Body, "an older image is left out") != 3 {
		t.Errorf("%d pictures were sent", len(sent.Pictures))
	}
}

// BenchmarkStep is a wire's own share of a step, after so many earlier ones, over loopback.
func BenchmarkStep(b *testing.B) {
	for wire := range protocols {
		for _, steps := range []int{1, 500} {
			b.Run(fmt.Sprint(wire, "/", steps), func(b *testing.B) {
				endpoint, stream := replaying(b, wire)
				stream.Store(testkit.Render(wire, 1, "think Next.\n"+`call bash {"command":"echo step"}`))
				request := greeting()
				for range steps {
					request.Messages = append(request.Messages,
						&model.Message{Role: model.Assistant, Calls: []event.Call{{ID: "id", Tool: "bash"}}}, &model.Message{Role: model.Tool, CallID: "id", Text: "step"})
				}
				for b.Loop() {
					_, err := endpoint.Ask(b.Context(), request, model.Listener{})
					testkit.Must(b, err)
				}
			})
		}
	}
}

func TestUsageThatComesLateIsKept(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}`+"\n\n")
		w.(http.Flusher).Flush()
		time.Sleep(3 * time.Second) // the server's lateness, not a wait
		fmt.Fprint(w, `data: {"usage":{"prompt_tokens":77,"completion_tokens":1}}`+"\n\n")
	}))
	defer server.Close()
	endpoint := model.Endpoint{Origin: model.Origin{BaseURL: server.URL, Model: "m"}, Idle: testkit.Patience}
	if reply, err := endpoint.Ask(t.Context(), greeting(), model.Listener{}); err != nil || reply.Usage == nil || reply.Usage.Input != 77 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestARefusedSignatureOnACallIsLeftOut(t *testing.T) {
	server := testkit.NewModel(t, "refuse 400 Corrupted thought signature\n\nsay Fine.")
	endpoint := model.Endpoint{Origin: model.Origin{BaseURL: server.URL, Model: "scripted"}, Idle: testkit.Patience}
	request, call := greeting(), event.Call{ID: "id", Tool: "f", Blocks: []byte(`{"extra_content":{"signed":"stale"}}`)}
	request.System, request.Messages = "Work.", append(request.Messages,
		&model.Message{Role: model.Assistant, Origin: endpoint.Origin, Calls: []event.Call{call}}, &model.Message{Role: model.Tool, CallID: "id", Text: "ok"})
	_, err := endpoint.Ask(t.Context(), request, model.Listener{})
	testkit.Must(t, err)
	if sent := server.Requests(); !strings.Contains(sent[0].Body, "stale") || strings.Contains(sent[1].Body, "stale") {
		t.Errorf("the second request is %s", sent[1].Body)
	}
}
