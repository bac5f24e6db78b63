package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/toolhost"
)

// promptBudget is the bytes that the prompt and schemas may take before groups are shelved, which
// leaves 16,000 room for JSON's escapes. The user's own instructions do not count.
const promptBudget = 15_700

// everyday groups are never shelved.
var everyday = []string{"sh", "fs", "browser", "web"}

// shelved returns the groups that the model must load before it is told of their tools: the largest
// of the others, until the rest fit. One that it has had stays, so that the prompt does not change back.
func (r *Runner) shelved(had []event.ToolSchema) (shelved []string) {
	if !slices.ContainsFunc(r.catalog, func(group *toolhost.Group) bool { return group.Own && group.Name == loadTools }) {
		return nil
	}
	optional := slices.DeleteFunc(slices.Clone(r.catalog), func(group *toolhost.Group) bool {
		return group.Own || len(group.Tools) == 0 || slices.Contains(everyday, group.Name)
	})
	slices.SortStableFunc(optional, func(a, b *toolhost.Group) int { return cmp.Compare(bytesOf(b.Schemas()), bytesOf(a.Schemas())) })
	// The sum leaves out what has been loaded, or each load would push out another group.
	var surplus []string
	for _, group := range optional {
		if len(r.basePrompt(surplus))+bytesOf(r.offered(surplus)) <= promptBudget {
			break
		}
		surplus = append(surplus, group.Name)
		if !offers(had, group) && !slices.Contains(r.wanted, group.Name) {
			shelved = append(shelved, group.Name)
		}
	}
	return shelved
}

func offers(schemas []event.ToolSchema, group *toolhost.Group) bool {
	return slices.ContainsFunc(schemas, func(schema event.ToolSchema) bool { return schema.Name == group.Tools[0].Name })
}

func bytesOf(schemas []event.ToolSchema) (bytes int) {
	for _, schema := range schemas {
		bytes += history.SchemaBytes(schema)
	}
	return bytes
}

// offered returns the tools that the model is told of.
func (r *Runner) offered(shelved []string) (schemas []event.ToolSchema) {
	for _, group := range r.catalog {
		if group.Own && group.Name == loadTools && len(shelved) == 0 {
			continue
		}
		if !slices.Contains(shelved, group.Name) {
			schemas = append(schemas, group.Schemas()...)
		}
	}
	return schemas
}

// load has a group's tools in the next request. Calling one of them loads it too.
func (r *Runner) load(group *toolhost.Group) {
	if slices.Contains(r.shelf, group.Name) && !slices.Contains(r.wanted, group.Name) {
		r.wanted, r.prompted = append(r.wanted, group.Name), false
	}
}

func (r *Runner) loadGroup(call event.Call) event.Event {
	name := event.Field[string](call.Args, "group")
	i := slices.IndexFunc(r.catalog, func(group *toolhost.Group) bool { return group.Name == name })
	if i < 0 {
		return failedResult(call.Call, event.CodeInvalid, fmt.Sprintf("[there is no group %.64q. Those to load are: %s]", name, strings.Join(r.shelf, ", ")))
	}
	group := r.catalog[i]
	if group.State != toolhost.Usable {
		return failedResult(call.Call, "", fmt.Sprintf("[the group %s is %s]", name, group.Standing()))
	}
	r.load(group)
	var names []string
	for _, spec := range group.Tools {
		names = append(names, spec.Name)
	}
	return okResult(call.Call, "Loaded: "+strings.Join(names, ", "))
}
