package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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

// send makes a request, and turns a refusal into a Failure. The caller closes the body.
func (e Endpoint) send(ctx context.Context, method, address string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	e.wire().authorize(request.Header, e.Key)
	return do(request)
}

func do(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "agentd")
	response, err := httpClient().Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(response.Body, maxBody)) // a cut body still has its status
	return nil, refusal(response.StatusCode, response.Header, said)
}

// Ask makes one attempt at a request. It returns a *Failure unless ctx ended.
func (e Endpoint) Ask(ctx context.Context, request Request, listener Listener) (Reply, error) {
	for first := true; ; first = false {
		extras, sent := &extras{origin: e.Origin}, e.encode(request)
		extras.begunUnthinking = e.Wire == Messages && begunUnthinking(e, request.Messages)
		if sent.shed && first {
			listener.notice(event.CodePicturesShed, "The oldest pictures are left out from here on, to stay within what providers take.")
		}
		reply, err := e.stream(ctx, sent, extras, listener)
		reply.LeastInput = sent.words
		failure, ok := errors.AsType[*Failure](err)
		switch refused := ok && failure.status >= 400 && failure.status < 500 && failure.Kind != Overflow && failure.Kind != BadKey && !failure.Limited; {
		case refused && staleReasoning.MatchString(failure.Message):
			if forgetReasoning(request.Messages) {
				listener.notice("", "The provider no longer accepts the model's earlier reasoning, so it goes on without it.")
				continue
			}
		case refused && extras.withdraw(failure.Message):
			continue
		}
		return reply, e.explain(ctx, err)
	}
}

func (e Endpoint) stream(ctx context.Context, sent encoded, x *extras, listener Listener) (Reply, error) {
	attempt, abandon := context.WithCancelCause(ctx)
	silence := time.AfterFunc(e.Idle, func() {
		abandon(&Failure{Retry: true, Message: fmt.Sprintf("the model said nothing for %s (the model_idle setting)", e.Idle)})
	})
	var reply Reply
	response, err := e.wire().post(attempt, e, x, sent.pieces) //nolint:bodyclose // it is drained and closed below
	if err == nil {
		a := &assembly{listener: listener, prefix: sent.checksum}
		if response.Header.Get("Server") == "llama.cpp" {
			a.server = "llamacpp"
		}
		d := e.wire().decoder(a)
		err = a.read(response, d, func() { silence.Reset(a.patience(e.Idle)) })
		if failure, ok := errors.AsType[*Failure](err); ok && (failure.Limited || failure.Kind == Overflow) {
			a.accepted = false // some gateways send a refusal behind a 200
		}
		if reply = a.reply(); err == nil {
			reply.Blocks, err = d.blocks(), a.verdict()
		}
		if reply.Usage != nil && !a.finished && !a.ended {
			reply.Usage.Estimated = true // they are only the opening counts
		}
	}
	if err != nil && attempt.Err() != nil {
		err = context.Cause(attempt)
	}
	// Reading to the end lets the connection be used again, but a server may never close the body.
	silence.Reset(time.Second)
	go func() {
		if response != nil {
			_, _ = io.CopyN(io.Discard, response.Body, 4096)
			response.Body.Close()
		}
		silence.Stop()
		abandon(nil)
	}()
	return reply, err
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
	}, Listener{Text: heard, Reasoning: heard})
	if failure, ok := errors.AsType[*Failure](err); errors.Is(err, answered) || (ok && failure.Kind == Empty) {
		return nil
	}
	return err
}
