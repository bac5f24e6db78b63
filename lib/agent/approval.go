package agent

import (
	"cmp"
	"context"
	"fmt"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/policy"
	"agentd/lib/store"
	"agentd/lib/tool"
	"agentd/lib/toolhost"
)

// approve waits for a person if the policy says to. It returns what the model is told of a refusal,
// or "" if there was none, which includes ctx ending first.
func (r *Runner) approve(ctx context.Context, call event.Call, group *toolhost.Group, spec *tool.Spec) (denial string) {
	concerns := r.policyFor(group).Review(spec, call.Args)
	// A rule may have been saved since the turn began, by this session or another.
	if len(concerns) > 0 && r.reloadConfig() == nil {
		concerns = r.policyFor(group).Review(spec, call.Args)
	}
	if len(concerns) == 0 {
		return ""
	}
	why, rules := policy.Summarize(concerns)
	answers := r.mail.openQuestion(call.Call)
	defer r.mail.closeQuestion(call.Call)
	r.record(event.Event{Type: event.ApprovalRequest, Call: call.Call, Text: why, Rules: rules})
	var answer store.Request
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return ""
	}
	r.record(event.Event{
		Type: event.ApprovalAnswer, Request: answer.ID, Actor: answer.Actor, Call: call.Call,
		OK: new(answer.Answer != event.Deny), Answer: answer.Answer, Text: answer.Text,
	})
	switch answer.Answer {
	case event.Deny:
		return fmt.Sprintf("[declined, and not run. %s %s]", why, cmp.Or(answer.Text, "The user said no."))
	case event.Always:
		for _, rule := range rules {
			if err := config.AllowRule(r.config.Dir, rule); err != nil {
				r.record(event.Event{Type: event.Notice, Text: sentence(fmt.Sprintf("the rule %q was not saved: %v", rule, err))})
			}
		}
	}
	return ""
}

// policyFor lets a group have its own mode, except in a session that was told to ask about everything.
func (r *Runner) policyFor(group *toolhost.Group) policy.Policy {
	standing := r.standing()
	mode := policy.Mode(cmp.Or(standing.Approval, r.config.Get(config.Approval)))
	if own := r.config.Get(config.GroupApproval(group.Name)); own != "" && mode != policy.Ask {
		mode = policy.Mode(own)
	}
	return policy.Policy{Mode: mode, Rules: r.config.Rules(), State: r.config.Dir, Cwd: standing.Cwd}
}

func (r *Runner) deliverAnswer(answer store.Request) {
	if answers := r.mail.closeQuestion(answer.Call); answers != nil {
		answers <- answer
		return
	}
	r.decline(answer, event.CodeIgnored, "An answer was ignored, because "+answer.Call+" is not waiting for one.")
}

func (m *mail) openQuestion(call string) <-chan store.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.questions == nil {
		m.questions = map[string]chan store.Request{}
	}
	m.questions[call] = make(chan store.Request, 1)
	return m.questions[call]
}

// closeQuestion returns the call's channel to the first caller only.
func (m *mail) closeQuestion(call string) chan<- store.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.questions, call)
	return m.questions[call]
}
