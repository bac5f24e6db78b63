package bill

import (
	"agentd/lib/event"
	"agentd/lib/model"
)

// Rough sizes, for a server that gives no counts. Four bytes a token fits English and code.
const (
	bytesPerToken    = 4
	tokensPerMessage = 4
	tokensPerImage   = 1000
)

// Count returns the server's counts for a request, with an estimate for any that it left out.
func Count(request model.Request, reply model.Reply) event.Usage {
	var usage event.Usage
	if reply.Usage != nil {
		usage = *reply.Usage
	}
	usage.Cached, usage.CacheWrite, usage.Reasoning = max(0, usage.Cached), max(0, usage.CacheWrite), max(0, usage.Reasoning)
	partial := usage.Estimated
	if usage.Input <= 0 {
		usage.Input, usage.Estimated = requestTokens(request), true
	}
	thought := tokens(len(reply.Reasoning))
	said := thought + tokens(len(reply.Text)+callBytes(reply.Calls))
	// A stream that broke off may have given only its opening count, which Anthropic puts at 1 or so.
	if (usage.Output <= 0 && said > 0) || (partial && usage.Output < said) {
		usage.Output, usage.Reasoning, usage.Estimated = said, max(usage.Reasoning, thought), true
	}
	usage.Input, usage.Output = max(usage.Input, usage.Cached+usage.CacheWrite), max(usage.Output, usage.Reasoning)
	return usage
}

func tokens(size int) int { return (size + bytesPerToken - 1) / bytesPerToken }

func requestTokens(request model.Request) int {
	size, extra := len(request.System), 0
	for _, tool := range request.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.InputSchema)
	}
	for _, message := range request.Messages {
		size += len(message.Text) + callBytes(message.Calls)
		if extra += tokensPerMessage; request.Image != nil {
			extra += tokensPerImage * len(message.Images)
		}
	}
	return tokens(size) + extra
}

func callBytes(calls []event.Call) (size int) {
	for _, call := range calls {
		size += len(call.Tool) + len(call.Args) + len(call.Malformed)
	}
	return size
}
