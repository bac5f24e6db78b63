package model_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/lib/model"
	"agentd/lib/testkit"
)

func ask(t *testing.T, script string) (model.Reply, error) {
	endpoint := model.Endpoint{Origin: model.Origin{BaseURL: testkit.NewModel(t, script).URL, Model: "scripted"}, Idle: testkit.Patience}
	if strings.HasSuffix(script, "ping") {
		endpoint.Idle = 100 * time.Millisecond
	}
	ignore := func(string) {}
	return endpoint.Ask(t.Context(), model.Request{Messages: []*model.Message{{Role: model.User, Text: "go"}}}, model.Listener{Text: ignore, Reasoning: ignore})
}

func calls(pieces ...string) (script string) {
	for _, piece := range pieces {
		script += `frame {"choices":[{"delta":{"tool_calls":[` + piece + "]}}]}\n"
	}
	return script + "finish stop"
}

func TestReplies(t *testing.T) {
	huge := strings.Repeat("x", 4<<20)
	const both = `a:f{"n":1} b:g{"n":2}`
	for name, test := range map[string]struct{ script, want string }{
		"open after DONE":   {"say Hi\nframe [DONE]\nhang", "Hi"},
		"open after finish": {"say Hi\n" + `frame {"choices":[{"finish_reason":"stop"}]}` + "\nping", "Hi"},
		"DONE with no end":  {"say Hi\nraw data: [DONE]\ncut", "Hi"},
		"unusual frames": {fmt.Sprintf("raw %q\n", strings.Repeat(": ping\n", 1000)) + `frame {"meta":1}` + "\n" + `frame {"choices":[{"index":0}],"error":null}` + "\n" +
			`raw "event: x\r\ndata:{\"choices\":\r\ndata: [{\"delta\":{\"content\":\"A\",\"tool_calls\":null}}]}\r\n\r\n"` + "\nsay " + huge, "A" + huge},
		"no stream":      {`status 200 {"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`, "Hi"},
		"repeated index": {calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}}`, `{"index":0,"id":"b","function":{"name":"g","arguments":"{\"n\":2}"}}`), both},
		"no index":       {calls(`{"id":"a","function":{"name":"f","arguments":"{\"n\""}}`, `{"function":{"arguments":":1}"}}`, `{"id":"b","function":{"name":"g","arguments":{"n":2}}}`), both},
		"interleaved": {calls(`{"index":0,"id":"a","function":{"name":"f"}}`, `{"index":1,"id":"b","function":{"name":"g","arguments":"{\"n\":"}}`,
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}}`, `{"index":1,"function":{"arguments":"2}"}}`), both},
		"no ids":       {calls(`{"function":{"name":"f","arguments":"{}"}}`, `{"function":{"name":"f","arguments":"{\"n\":2}"}}`), `:f{} :f{"n":2}`},
		"cut off":      {"call f {\"a\":\"bc\nfinish length", `call_1:f!{"a":"bc`},
		"repeated key": {`call f {"a":1,"a":2}`, `call_1:f!{"a":1,"a":2}`},
	} {
		reply, err := ask(t, test.script)
		got := reply.Text
		for _, call := range reply.Calls {
			got += fmt.Sprintf(" %s:%s%s", call.ID, call.Tool, []byte(call.Args))
			if call.Args == nil {
				got += "!" + call.Malformed
			}
		}
		if got = strings.TrimSpace(got); err != nil || got != test.want {
			t.Errorf("%s: got %.80q, %v; want %.80q", name, got, err, test.want)
		}
	}
}

func TestUsageAfterTheFinish(t *testing.T) {
	if reply, _ := ask(t, "say Hi"); reply.Usage == nil || reply.Usage.Input != 100 || reply.Usage.Output != 10 {
		t.Errorf("usage is %+v", reply.Usage)
	}
}

func TestFailures(t *testing.T) {
	for script, want := range map[string]model.Failure{
		"say Hi\nping": {Retry: true, Message: "said nothing"},
		"say Hi\ncut":  {Retry: true, Message: "broke off"},
		"call f {}\nraw data: {\"choices\":[{\"de\ncut":                     {Retry: true, Message: "broke off"},
		"say Hi\n" + `frame {"id":1,"error":{"code":500,"message":"boom"}}`: {Retry: true, Message: "boom"},
		`frame {"object":"error","message":"bad","code":400}`:               {Message: "bad"},
		"think Hmm":                           {Kind: model.Empty, Retry: true},
		"header Retry-After 2\nstatus 429 {}": {Retry: true, After: 2 * time.Second},
		`status 429 [{"error":{"message":"m","details":[{"retryDelay":"1.5s"}]}}]`: {Retry: true, After: 1500 * time.Millisecond, Message: "429: m"},
		`status 429 {"error":{"code":"insufficient_quota"}}`:                       {},
		"status 503 Loading": {Retry: true, Message: "503: Loading"},
		"status 401 {}":      {Kind: model.BadKey},
		`status 400 {"error":{"message":"exceeds the available context size"}}`: {Kind: model.Overflow},
		"header Location http://127.0.0.1:1/\nstatus 307 x":                     {Kind: model.WrongAddress, Message: "127.0.0.1:1"},
	} {
		_, err := ask(t, script)
		got, ok := errors.AsType[*model.Failure](err)
		if !ok || got.Kind != want.Kind || got.Retry != want.Retry || got.After != want.After || !strings.Contains(got.Message, want.Message) {
			t.Errorf("%q: got %#v, want %+v", script, err, want)
		}
	}
}

func TestAServerThatRefusesStreamOptionsIsAskedWithout(t *testing.T) {
	if reply, err := ask(t, "status 400 unknown field stream_options\n\nsay Hi"); reply.Text != "Hi" {
		t.Errorf("got %q, %v", reply.Text, err)
	}
}
