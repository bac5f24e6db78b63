package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/policy"
	"agentd/lib/store"
	"agentd/lib/tool"
	"agentd/lib/toolhost"
)

// call is the one path of every call: log, check the arguments, ask the policy, sync, run. The result
// comes back through recordFromTool, which redacts and logs it. cutOff explains malformed arguments.
//
// It returns the last two steps undone, so that calls that were let in one by one can run together.
func (r *Runner) call(ctx context.Context, call event.Call, cutOff bool) (finish func() *event.Event) {
	r.awaitControl(ctx)
	r.record(event.Event{Type: event.ToolCall, Call: call.Call, Tool: call.Tool, Args: call.Args})
	refuse := func(code event.Code, text string) func() *event.Event {
		result := failedResult(call.Call, code, text)
		r.record(result)
		return func() *event.Event { return &result }
	}
	group, spec, err := r.check(call, cutOff)
	if err != nil {
		return refuse(event.CodeInvalid, "[not run: "+err.Error()+"]")
	}
	if denial := r.approve(ctx, call, group, spec); denial != "" {
		return refuse(event.CodeDeclined, denial)
	}
	if !spec.ReadOnly {
		if err := toolhost.Pin(r.config, policy.GroupsNamed(call.Args)); err != nil {
			return refuse(event.CodeInvalid, "[not run: "+err.Error()+"]")
		}
	}
	if r.awaitControl(ctx); spec.Handoff && ctx.Err() == nil {
		r.hold(call.Call, store.Request{})
	}
	r.load(group)
	cfg := r.config
	return func() *event.Event { return r.run(ctx, cfg, call, group, spec) }
}

// run is the end of that path. It reads nothing that belongs to the turn, since a handoff may be outside one.
func (r *Runner) run(ctx context.Context, cfg *config.Config, call event.Call, group *toolhost.Group, spec *tool.Spec) *event.Event {
	if ctx.Err() != nil || r.commit() != nil {
		result := failedResult(call.Call, event.CodeCancelled, history.NeverStarted)
		r.recordFromTool(&result)
		return &result
	}
	if group.Own {
		result := r.runOwn(ctx, call)
		r.recordFromTool(&result)
		return &result
	}
	if group.Persistent && !spec.ReadOnly {
		r.usedTools.Store(true)
	}
	request := tool.Request{Call: call.Call, Tool: call.Tool, Args: call.Args, Cwd: r.standing().Cwd, Parallel: group.SideBySide(spec)}
	return r.host.Run(ctx, group, request, func() []string {
		return append(toolhost.Environment(cfg, request.Cwd),
			tool.BlobsVariable+"="+r.session.Staging(), tool.UndoVariable+"="+r.session.Undo(), tool.SessionVariable+"="+r.session.Folder)
	})
}

func failedResult(call string, code event.Code, text string) event.Event {
	return event.Event{Type: event.ToolResult, Call: call, OK: new(false), Code: code, Text: text}
}

func (r *Runner) check(call event.Call, cutOff bool) (*toolhost.Group, *tool.Spec, error) {
	group, spec := r.catalog.Find(call.Tool)
	switch {
	case spec == nil:
		return nil, nil, r.noSuchTool(call.Tool)
	case call.Args == nil && cutOff:
		return nil, nil, errors.New("your reply was cut off at the output limit, in the middle of these arguments. " +
			"Work in smaller pieces, such as a short write_file followed by patch_file")
	case call.Args == nil:
		return nil, nil, fmt.Errorf("the arguments are not one valid JSON object: %.200s", call.Malformed)
	}
	return group, spec, spec.Admit(call.Args)
}

func (r *Runner) noSuchTool(name string) error {
	var names, missing []string
	for _, group := range r.catalog {
		for _, spec := range group.Tools {
			names = append(names, spec.Name)
		}
		if group.State != toolhost.Usable {
			missing = append(missing, fmt.Sprintf(". The group %s is %s", group.Name, group.Standing()))
		}
	}
	return fmt.Errorf("there is no tool %.64q. The tools are: %s%s", name, strings.Join(names, ", "), strings.Join(missing, ""))
}
