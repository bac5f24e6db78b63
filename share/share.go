// Package share holds the files that are built into the commands.
package share

import "embed"

// SystemPrompt is the start of what every model is told.
//
//go:embed prompts/system.md
var SystemPrompt string

// SummaryPrompt asks for the summary that replaces a long conversation.
//
//go:embed prompts/summary.md
var SummaryPrompt string

// PlanPrompt asks for a goal to be broken into steps.
//
//go:embed prompts/plan.md
var PlanPrompt string

// Web holds the viewer's templates, scripts and styles.
//
//go:embed web/templates web/static
var Web embed.FS
