package testkit

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
)

var messagesDialect = dialect{
	version: "/v1", keyHeader: "X-Api-Key", route: regexp.MustCompile(`^/v1/messages$`), read: readMessages,
	errorBody: func(status int, message string) object {
		kind := map[int]string{401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error"}[status]
		return object{"type": "error", "error": object{"type": cmp.Or(kind, "invalid_request_error"), "message": message}}
	},
	speaker: func(p *performance) speaker { return &messagesSpeaker{performance: p, index: -1} },
}

func readMessages(m *Model, r *http.Request, body object, request *Request) {
	body.only("model stream max_tokens thinking output_config system tools messages")
	limit, _ := body["max_tokens"].(float64)
	demand(r.Header.Get("Anthropic-Version") == "2023-06-01" && limit > 0, "anthropic-version and max_tokens are required")
	demand(strings.Count(request.Body, `,"cache_control":`)+strings.Count(request.Body, `{"cache_control":`) <= 4, "A maximum of 4 blocks with cache_control may be provided")
	if request.Model, request.Stream = body.text("model"), body["stream"] == true; body.has("thinking") {
		thinking := body.object("thinking").only("type display budget_tokens")
		budget, _ := thinking["budget_tokens"].(float64)
		demand((thinking["type"] == "enabled") == (budget >= 1024 && budget < limit), "budget_tokens goes with enabled, from 1024 to below max_tokens")
		request.thinks = thinking["type"] != "disabled"
	}
	request.add("system", "")
	for _, block := range body.list("system") {
		request.add("system", block.only("type text cache_control").text("text"))
	}
	for _, tool := range body.list("tools") {
		request.addTool(tool.only("name description input_schema").text("name"), tool.object("input_schema"))
	}
	request.prefix = m.sign(request.Last(), encode(body["tools"]))
	var roundStart any // the type of the first block since the user's last words
	for i, message := range body.list("messages") {
		role, signature, prefix := message.only("role content").text("role"), "", request.prefix
		demand(role == []string{"user", "assistant"}[i%2], "messages.%d: roles must alternate", i)
		for _, block := range message.list("content") {
			demand(block["type"] != "thinking" || !block.has("cache_control"), "a thinking block cannot be marked")
			delete(block, "cache_control")
			request.prefix = m.sign(request.prefix, role, encode(block))
			if role == "assistant" {
				roundStart = cmp.Or(roundStart, block["type"])
			} else if block["type"] != "tool_result" {
				roundStart = nil
			}
			switch block.text("type") {
			case "text":
				demand(strings.TrimSpace(block.only("type text").text("text")) != "", "text content blocks must contain non-whitespace text")
				request.add(role, block.text("text"))
			case "image":
				request.addPicture(block.object("source").text("media_type"), block.object("source").text("data"))
			case "thinking":
				signature = block.only("type thinking signature").text("signature")
				demand(signature == m.sign(request.Model, prefix, block.text("thinking")), "messages.%d: Invalid `signature` in `thinking` block", i)
			case "tool_use":
				m.demandOwed(request.Model+prefix+block.only("type id name input").text("id"), signature)
				request.addCall(block.text("id"), block.text("name"), encode(block.object("input")))
			default:
				demand(block.only("type tool_use_id content is_error").text("content") != "" && role == "user", "a tool_result is the user's, and has content")
				request.add("tool", block.text("content")).ToolCallID = block.text("tool_use_id")
			}
		}
	}
	demand(roundStart == nil || roundStart == "thinking" || !body.has("thinking") || body.object("thinking")["type"] != "enabled",
		"When `thinking` is enabled, a final `assistant` message must start with a thinking block")
}

type messagesSpeaker struct {
	*performance
	index                    int
	kind, thinking, lastSign string
}

func (s *messagesSpeaker) open(block object) {
	if block["type"] != s.kind || s.kind == "tool_use" {
		s.close()
		s.index, s.kind = s.index+1, block.text("type")
		s.event("content_block_start", object{"index": s.index, "content_block": block})
	}
}

// close ends the open block or, before the first, starts the message.
func (s *messagesSpeaker) close() {
	if s.index < 0 {
		usage := object{"input_tokens": s.input - s.input/2 - s.input/4, "cache_read_input_tokens": s.input / 2, "cache_creation_input_tokens": s.input / 4, "output_tokens": 1}
		s.event("message_start", object{"message": object{"role": "assistant", "content": []object{}, "stop_reason": nil, "usage": usage}})
		return
	}
	if s.kind == "thinking" {
		s.lastSign, s.thinking = s.model.sign(s.request.Model, s.request.prefix, s.thinking), ""
		s.delta("signature_delta", "signature", s.lastSign)
	}
	s.event("content_block_stop", object{"index": s.index})
}

func (s *messagesSpeaker) delta(kind, field, piece string) {
	s.event("content_block_delta", object{"index": s.index, "delta": object{"type": kind, field: piece}})
}

func (s *messagesSpeaker) say(word string) {
	s.open(object{"type": "text", "text": ""})
	s.delta("text_delta", "text", word)
}

func (s *messagesSpeaker) think(word string) {
	if s.request.thinks {
		s.open(object{"type": "thinking", "thinking": "", "signature": ""})
		s.delta("thinking_delta", "thinking", word)
		s.thinking += word
	}
}

func (s *messagesSpeaker) call(id, name string, arguments [2]string) {
	s.open(object{"type": "tool_use", "id": id, "name": name, "input": object{}})
	s.model.owed.Store(s.request.Model+s.request.prefix+id, s.lastSign)
	s.delta("input_json_delta", "partial_json", arguments[0])
	s.delta("input_json_delta", "partial_json", arguments[1])
}

func (s *messagesSpeaker) fail(message string) {
	s.event("error", object{"error": object{"type": "api_error", "message": message}})
}

func (s *messagesSpeaker) end(reason string) {
	s.close()
	reason = map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}[reason]
	usage := object{"output_tokens": 10, "input_tokens": nil, "output_tokens_details": object{"thinking_tokens": 4}}
	s.event("message_delta", object{"delta": object{"stop_reason": reason, "stop_sequence": nil}, "usage": usage})
	s.event("message_stop", object{})
}
