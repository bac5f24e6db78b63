package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"

	"agentd/lib/event"
)

// maxBody bounds a response that is not a stream.
const maxBody = 32 << 20

var httpClient = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.WriteBufferSize, transport.MaxIdleConnsPerHost = 64<<10, 64
	// A redirect would take the key and the conversation somewhere that the user did not name.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
})

// exchange sits between go-openai and the network for one request. It puts in the conversation,
// already encoded, and keeps the response, whose headers and body the library does not expose.
type exchange struct {
	conversation [][]byte
	response     *http.Response
}

func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	if x.conversation != nil {
		var fields map[string]jsontext.Value
		if err := json.UnmarshalRead(request.Body, &fields); err != nil {
			return nil, err
		}
		delete(fields, "messages")
		head := event.JSON(fields)
		head[len(head)-1] = ','
		body := bytes.Join(slices.Concat([][]byte{head}, x.conversation, [][]byte{[]byte("}")}), nil)
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	response, err := httpClient().Do(request)
	if err != nil {
		return nil, err
	}
	x.response = response
	if response.StatusCode >= http.StatusMultipleChoices || x.conversation == nil {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxBody)) // a cut body still has its status
		if response.StatusCode >= http.StatusMultipleChoices {
			return nil, refusal(response.StatusCode, response.Header, body)
		}
		read := *response
		read.Body = io.NopCloser(bytes.NewReader(body))
		return &read, nil
	}
	return response, nil
}

func (e Endpoint) client(x *exchange) *openai.Client {
	config := openai.DefaultConfig(e.Key)
	config.BaseURL, config.HTTPClient = e.BaseURL, x
	return openai.NewClientWithConfig(config)
}

// refusesUsage holds the servers that have rejected stream_options.
var refusesUsage sync.Map

// Ask makes one attempt at a request. It returns a *Failure unless ctx ended.
func (e Endpoint) Ask(ctx context.Context, request Request, listener Listener) (Reply, error) {
	chat := openai.ChatCompletionRequest{Model: e.Model}
	if _, refuses := refusesUsage.Load(e.BaseURL); !refuses {
		chat.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	reply, err := e.stream(ctx, chat, &exchange{conversation: conversation(request)}, listener)
	if failure, ok := errors.AsType[*Failure](err); ok && chat.StreamOptions != nil && !failure.Retry && strings.Contains(failure.Message, "stream_options") {
		refusesUsage.Store(e.BaseURL, true)
		return e.Ask(ctx, request, listener)
	}
	return reply, e.explain(ctx, err)
}

func (e Endpoint) stream(ctx context.Context, chat openai.ChatCompletionRequest, x *exchange, listener Listener) (Reply, error) {
	attempt, abandon := context.WithCancelCause(ctx)
	silence := time.AfterFunc(e.Idle, func() {
		abandon(&Failure{Retry: true, Message: fmt.Sprintf("the model said nothing for %s (the model_idle setting)", e.Idle)})
	})
	stream, err := e.client(x).CreateChatCompletionStream(attempt, chat)
	var reply Reply
	if err == nil {
		reply, err = readReply(x.response, listener, func(finished bool) {
			if silence.Reset(e.Idle); finished {
				silence.Reset(min(e.Idle, afterFinish))
			}
		})
	}
	if err != nil && attempt.Err() != nil {
		err = context.Cause(attempt)
	}
	// Reading to the end lets the connection be used again, but a server may never close the body.
	silence.Reset(time.Second)
	go func() {
		if stream != nil {
			_, _ = io.CopyN(io.Discard, x.response.Body, 4096)
			stream.Close()
		}
		silence.Stop()
		abandon(nil)
	}()
	return reply, err
}

// Models lists the server's models.
func (e Endpoint) Models(ctx context.Context) ([]string, error) {
	limited, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	list, err := e.client(new(exchange)).ListModels(limited)
	names := make([]string, len(list.Models))
	for i, m := range list.Models {
		names[i] = m.ID
	}
	slices.Sort(names)
	return names, e.explain(ctx, err)
}

// Check makes a small real request, which is the only sure test of address, key and model together.
func (e Endpoint) Check(ctx context.Context) error {
	answered := errors.New("answered")
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	heard := func(string) { hangUp(answered) }
	_, err := e.Ask(ctx, Request{
		System:   "This is a connection check.",
		Tools:    []event.ToolSchema{{Name: "noop", Description: "Does nothing.", InputSchema: jsontext.Value(`{"type":"object","properties":{}}`)}},
		Messages: []*Message{{Role: User, Text: "Say OK."}},
	}, Listener{heard, heard})
	if failure, ok := errors.AsType[*Failure](err); errors.Is(err, answered) || (ok && failure.Kind == Empty) {
		return nil
	}
	return err
}
