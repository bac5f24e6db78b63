package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"agentd/lib/event"
)

// Group is a set of tools that one executable serves.
type Group struct {
	Name    string
	Summary string
	Tools   []Tool
	// Parallel says that its read-only tools may run at the same time.
	Parallel bool
	// Unusable, if set, says why the group cannot work here.
	Unusable error
	// OnControl, if set, gets every control line, at once, while calls run.
	OnControl func(Request)
	// Close, if set, ends whatever the tools started.
	Close func()
}

// Describe returns what --describe prints.
func (g *Group) Describe() Description {
	description := Description{Group: g.Name, Ready: g.Unusable == nil, Persistent: true, Parallel: g.Parallel, Summary: g.Summary}
	if g.Unusable != nil {
		description.Reason = g.Unusable.Error()
	}
	for _, t := range g.Tools {
		description.Tools = append(description.Tools, t.Spec)
	}
	return description
}

// Tool is a spec with the function behind it.
type Tool struct {
	Spec
	run func(context.Context, *Call) (Result, error)
}

// Traits is the part of a Spec that the approval policy reads.
type Traits struct {
	ReadOnly    bool
	Destructive bool
	Roles       map[string]Role
	Handoff     bool
}

// New makes a tool of a function. Its schema comes from the json and jsonschema tags of Args.
func New[Args any](name, description string, traits Traits, run func(context.Context, *Call, Args) (Result, error)) Tool {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return Tool{
		Spec: Spec{
			ToolSchema: event.ToolSchema{Name: name, Description: description, InputSchema: event.JSON(schema)},
			ReadOnly:   traits.ReadOnly, Destructive: traits.Destructive, Roles: traits.Roles, Handoff: traits.Handoff,
		},
		run: func(ctx context.Context, call *Call) (Result, error) {
			var args Args
			if err := json.Unmarshal(call.Args, &args, event.Lenient); err != nil {
				return Result{}, fmt.Errorf("bad arguments for %s: %w", name, err)
			}
			return run(ctx, call, args)
		},
	}
}

// Result is how a call ended.
type Result struct {
	Failed bool
	// Text is for the model, and Data for scripts.
	Text string
	Data any
	// Blob names a staged picture for the model to see.
	Blob string
	// Cwd is set if the call moved the session's directory.
	Cwd string
	// Running promises a job.end later.
	Running bool
	// Then runs once the result has been written.
	Then func()
}

// Call is a request being carried out. It may be kept, to report on a job after its result.
type Call struct {
	Request
	out *output
}

// Emit writes an event about the call.
func (c *Call) Emit(e event.Event) {
	e.Call = c.Call
	c.out.write(&e)
}

// Stage leaves data for the runner to take in, and returns the name to put in an event's blob field.
func (c *Call) Stage(data []byte) (string, error) {
	folder := os.Getenv(BlobsVariable)
	if folder == "" {
		return "", errors.New("there is nowhere to put the picture; set " + BlobsVariable + " to a folder")
	}
	file, err := os.CreateTemp(folder, "blob-*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return filepath.Base(file.Name()), errors.Join(err, file.Close())
}
