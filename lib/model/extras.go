package model

import (
	"slices"
	"strings"
	"sync"
)

// extras are the parameters of a request that the user did not ask for. One that a server refuses
// is not offered to it again, so a model that is newer or older than this code still works.
type extras struct {
	// begunUnthinking says that the open round of tool calls has no thinking block at its start.
	begunUnthinking bool
	origin          Origin
	offered         [][]string
}

type withdrawal struct {
	Origin
	name string
}

var withdrawn sync.Map

// offer reports whether to send an extra. A refusal of it holds one of these words, the first being its name.
func (x *extras) offer(words ...string) bool {
	if _, refused := withdrawn.Load(withdrawal{x.origin, words[0]}); refused {
		return false
	}
	x.offered = append(x.offered, words)
	return true
}

// withdraw reports whether a refusal was of an extra, the last offered being the first to go.
func (x *extras) withdraw(refusal string) bool {
	refusal = strings.ToLower(refusal)
	for _, words := range slices.Backward(x.offered) {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(refusal, word) }) {
			withdrawn.Store(withdrawal{x.origin, words[0]}, true)
			return true
		}
	}
	return false
}

// efforts pairs each level of reasoning with a budget, for models that take only one or the other.
var efforts = []struct {
	name   string
	budget int
}{{"low", 2048}, {"medium", 8192}, {"high", 16384}, {"max", 24576}}

// effort returns the level that the user asked for, if any. top is the wire's name for the highest.
func (e Endpoint) effort(off, top string) string {
	effort := e.Effort
	for _, level := range efforts {
		if e.Budget > 0 && (effort == "" || e.Budget >= level.budget) {
			effort = level.name
		}
	}
	switch effort {
	case "off":
		return off
	case "max":
		return top
	}
	return effort
}

// budget returns the tokens of reasoning that the user asked for, or 0.
func (e Endpoint) budget() int {
	for _, level := range efforts {
		if level.name == e.Effort {
			return level.budget
		}
	}
	return e.Budget
}

// asksForReasoning reports whether the user has said how much.
func (e Endpoint) asksForReasoning() bool { return e.Effort != "" || e.Budget > 0 }
