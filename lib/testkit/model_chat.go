package testkit

import (
	"encoding/json"
	"net/http"
	"regexp"
)

var chatDialect = dialect{
	version: "/v1", keyHeader: "Authorization", route: regexp.MustCompile(`^/v1/chat/completions$`), read: readChat,
	errorBody: func(_ int, message string) object {
		return object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}}
	},
	speaker: func(p *performance) speaker { return chatSpeaker{p} },
}

func readChat(m *Model, _ *http.Request, body object, request *Request) {
	body.only("model stream stream_options messages tools max_tokens " + map[Wire]string{
		"compatible": "reasoning_effort", "ollama": "reasoning_effort", "llamacpp": "reasoning_effort chat_template_kwargs",
		"deepseek": "reasoning_effort thinking", "openrouter": "reasoning cache_control",
	}[m.Wire])
	demand(json.Unmarshal([]byte(request.Body), request) == nil, "the messages are malformed")
	for _, message := range body.list("messages") {
		message.only("role content tool_calls tool_call_id " + map[bool]string{false: "reasoning_content", true: "reasoning_details"}[m.Wire == "openrouter"])
		if _, isText := message["content"].(string); !isText {
			for _, part := range message.list("content")[1:] {
				demand(message["role"] == "user", "only a user's message may hold a picture")
				request.addPictureURL(part.object("image_url").text("url"))
			}
		}
		reasoning, _ := message["reasoning_content"].(string)
		if m.Wire == "openrouter" {
			reasoning = encode(message["reasoning_details"])
		}
		demand(m.Wire != "deepseek" || message["role"] != "assistant" || message.has("reasoning_content"),
			"The `reasoning_content` in the thinking mode must be passed back to the API.")
		for _, call := range message.list("tool_calls") {
			m.demandOwed(m.reader(request)+call.only("id type function extra_content").text("id"), reasoning)
		}
	}
}

// reader names the model that is owed its reasoning. All of DeepSeek's want each other's.
func (m *Model) reader(request *Request) string {
	if m.Wire == "deepseek" {
		return ""
	}
	return request.Model
}

type chatSpeaker struct{ *performance }

func (s chatSpeaker) chunk(fields object) {
	if s.model.Wire == "ollama" {
		fields["system_fingerprint"] = "fp_ollama"
	}
	s.frame(encode(fields))
}

func (s chatSpeaker) delta(delta object) {
	s.chunk(object{"choices": []object{{"index": 0, "delta": delta}}})
}

func (s chatSpeaker) say(word string) { s.delta(object{"content": word}) }

func (s chatSpeaker) think(word string) {
	switch s.model.Wire {
	case "openrouter":
		s.send(": OPENROUTER PROCESSING\n\n")
		s.delta(object{"reasoning": word, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": word, "signature": nil}}})
	case "ollama":
		s.delta(object{"reasoning": word})
	default:
		s.delta(object{"reasoning_content": word})
	}
}

func (s chatSpeaker) call(id, name string, arguments [2]string) {
	switch signature := s.model.sign(s.thought); {
	case s.thought == "" || s.calls > 0:
	case s.model.Wire == "deepseek":
		s.model.owed.Store(s.model.reader(&s.request)+id, s.thought)
	case s.model.Wire == "openrouter":
		text, encrypted := object{"type": "reasoning.text", "index": 0, "signature": signature}, object{"type": "reasoning.encrypted", "index": 1, "data": signature}
		s.delta(object{"reasoning_details": []object{text, encrypted}})
		text["text"] = s.thought
		s.model.owed.Store(s.model.reader(&s.request)+id, encode([]object{text, encrypted}))
	}
	if s.model.Wire == "ollama" { // it sends each call whole, and has given them all one index
		s.delta(object{"tool_calls": []object{{"index": 0, "id": id, "type": "function", "function": object{"name": name, "arguments": arguments[0] + arguments[1]}}}})
		return
	}
	s.delta(object{"tool_calls": []object{{"index": s.calls, "id": id, "type": "function", "function": object{"name": name, "arguments": arguments[0]}}}})
	s.delta(object{"tool_calls": []object{{"index": s.calls, "function": object{"arguments": arguments[1]}}}})
}

func (s chatSpeaker) fail(message string) {
	s.chunk(object{"error": object{"code": 500, "message": message}, "choices": []object{{"delta": object{}, "finish_reason": "error"}}})
}

func (s chatSpeaker) end(reason string) {
	s.chunk(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}}})
	usage := object{"prompt_tokens": s.input, "completion_tokens": 10}
	switch s.model.Wire {
	case "deepseek":
		usage["prompt_cache_hit_tokens"], usage["completion_tokens_details"] = s.input/2, object{"reasoning_tokens": 4}
	case "openrouter":
		usage["prompt_tokens_details"], usage["completion_tokens_details"] = object{"cached_tokens": s.input / 2}, object{"reasoning_tokens": 4}
		usage["cost"], usage["cost_details"] = 0.0125, object{"upstream_inference_cost": nil}
	}
	s.chunk(object{"choices": []object{}, "usage": usage})
	s.frame("[DONE]")
}
